"""A run as server-sent events."""

from collections.abc import Generator, Iterator
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from foundation import streams
from foundation.prepared import prepared
from foundation.watching import Watch
from workflows.models import Run, RunEvent, StepRun, values
from workflows.models.runs import Pause, RunStatus
from workflows.runs import documents
from workflows.runs.waits import questions

_runs = Watch(Run, "state_version")
_EVENT_OF_QUESTION: dict[str, str] = {
    Pause.HUMAN_APPROVAL: "aevatar.human_input.request",
    Pause.HUMAN_INPUT: "aevatar.human_input.request",
    Pause.SIGNAL: "aevatar.workflow.waiting_signal",
}


def frames(run: Run) -> Iterator[bytes]:
    ids = {"actorId": str(run.pk), "runId": str(run.pk)}
    yield streams.frame(_custom("aevatar.run.context", **ids, replayed=run.is_replay))
    if not (yield from streams.follow(_runs, run.pk, _Updates(run).poll)):
        status = documents.status_of(run)
        yield streams.frame(_custom("aevatar.run.detached", runId=str(run.pk), status=status))


class _Updates:
    """Tracks which events a stream has sent. A poll that fails loses none."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last_event = 0
        self._pauses: set[tuple[Any, ...]] = set()

    def poll(self) -> Generator[bytes, None, int | None]:
        self._run.refresh_from_db()
        yield from map(streams.frame, self.events())
        yield from map(streams.frame, self.pauses())
        if self._run.status == RunStatus.RUNNING:
            return self._run.state_version
        yield streams.frame(_ending(self._run))
        return None

    def events(self) -> Iterator[dict[str, Any]]:
        events = _events_after(self._run.pk, self._last_event)
        if not events:
            return
        marks = list(questions.event_documents(self._run, events))
        self._last_event = events[-1].pk
        for mark in marks:
            yield _custom(f"aevatar.workflow.{mark['kind']}", runId=str(self._run.pk), **mark)

    def pauses(self) -> Iterator[dict[str, Any]]:
        paused = _paused(self._run.pk)
        current = {(row.pk, row.tries, row.call_id, row.pause): row for row in paused}
        fresh = [row for key, row in current.items() if key not in self._pauses]
        events = [_pause(self._run, row) for row in fresh]
        self._pauses = set(current)
        yield from filter(None, events)


@prepared
def _events_after(run_id: UUID, event_id: int) -> QuerySet[RunEvent]:
    return RunEvent.objects.filter(run=run_id, pk__gt=event_id).select_related("step")


@prepared
def _paused(run_id: UUID) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=run_id).exclude(pause="").select_related("call")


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
