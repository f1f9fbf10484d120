"""A run as server-sent events. The run goes on whether or not anyone is listening."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.utils import timezone

from connected_services.callers.caller import Caller
from connected_services.callers.slots import Slots
from connected_services.database import Outage, noticing_outage, release_connection
from connected_services.text import compact_json
from connected_services.watching import Watch, draining
from workflows import limits
from workflows.models import Run, StepRun
from workflows.models.runs import Pause, RunStatus
from workflows.runs import documents, values
from workflows.waits import questions

_slots = Slots(limits.OPEN_STREAMS)
_runs = Watch(Run, "state_version")
_EVENT_OF_QUESTION: dict[str, str] = {
    Pause.HUMAN_APPROVAL: "aevatar.human_input.request",
    Pause.HUMAN_INPUT: "aevatar.human_input.request",
    Pause.SIGNAL: "aevatar.workflow.waiting_signal",
}


class Stream:
    """Holds a stream slot from before its run starts until it is closed."""

    run: Run

    def __init__(self, caller: Caller) -> None:
        self._holder = caller.identity
        if not _slots.take(self._holder):
            next_action = "No run was started. Try again, or use invoke/chat and read the run."
            raise _slots.refusal(self._holder, "open streams", next_action)
        self._is_open = True

    def __iter__(self) -> Iterator[bytes]:
        try:
            for event in _events(self.run):
                yield b"data: %b\n\n" % compact_json(event) if event else b": waiting\n\n"
                release_connection()
        finally:
            # The garbage collector may run this in any thread, so it must touch no connection.
            self.close()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            _slots.give_back(self._holder)


def _events(run: Run) -> Iterator[dict[str, Any] | None]:
    """None is a keep-alive, which is also how a client that has left is noticed."""
    yield _custom("aevatar.run.context", actorId=str(run.pk), runId=str(run.pk))
    news = _News(run)
    opened_at = changed_at = timezone.now()
    seen_version, has_changed = -1, True
    while timezone.now() - opened_at < limits.STREAM_LIFETIME:
        if has_changed:
            with suppress(Outage), noticing_outage():
                run.refresh_from_db()
                yield from news.marks()
                yield from news.pauses()
                if run.status != RunStatus.RUNNING:
                    yield _ending(run)
                    return
                seen_version, changed_at = run.state_version, timezone.now()
        else:
            yield None
        if draining.is_set():
            break
        now = timezone.now()
        patience = min(limits.STREAM_KEEPALIVE, opened_at + limits.STREAM_LIFETIME - now)
        has_changed = _runs.wait_for_change(
            run.pk, seen_version, patience.total_seconds(), (now - changed_at).total_seconds()
        )
    yield _custom("aevatar.run.detached", runId=str(run.pk), status=documents.status_of(run))


class _News:
    """What has happened since the stream last looked. A look that fails misses nothing."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last_mark = 0
        self._pauses: set[tuple[Any, ...]] = set()

    def marks(self) -> Iterator[dict[str, Any]]:
        events = list(self._run.events.filter(pk__gt=self._last_mark).select_related("step"))
        marks = list(questions.event_documents(self._run, events))
        self._last_mark = events[-1].pk if events else self._last_mark
        for mark in marks:
            yield _custom(f"aevatar.workflow.{mark['kind']}", runId=str(self._run.pk), **mark)

    def pauses(self) -> Iterator[dict[str, Any]]:
        paused = self._run.steps.exclude(pause="").select_related("call")
        current = {(row.pk, row.tries, row.call_id, row.pause): row for row in paused}
        fresh = [row for key, row in current.items() if key not in self._pauses]
        events = [_pause(self._run, row) for row in fresh]
        self._pauses = set(current)
        yield from filter(None, events)


def _pause(run: Run, row: StepRun) -> dict[str, Any] | None:
    where = {"runId": str(run.pk), "stepId": row.label}
    if name := _EVENT_OF_QUESTION.get(row.pause):
        question = questions.documents(run, run.steps.filter(pk=row.pk)).get(row.pk)
        return question and _custom(name, **where, **question)
    if row.pause == Pause.APPROVAL and row.call and row.call.approval:
        ids = documents.tool_approval(row) or {}
        return _custom(
            "aevatar.tool_approval.pending", **where, **ids, approvalUrl=row.call.approval.url
        )
    return _custom("aevatar.run.parked", **where, status=row.pause, message=Pause(row.pause).label)


def _ending(run: Run) -> dict[str, Any]:
    if run.status == RunStatus.COMPLETED:
        return {"runFinished": {"result": {"output": values.load(run, run.output_ref)}}}
    return {"runError": {"code": run.error_code, "message": run.error}}


def _custom(name: str, /, **payload: Any) -> dict[str, Any]:
    return {"custom": {"name": name, "payload": payload}}
