"""A fan-out's children: made at once, let in a few at a time, and joined in item order."""

from django.db.models import F, QuerySet
from django.utils import timezone

from connected_services.execution import queue as call_queue
from connected_services.refusals import Refusal
from workflows.binding import proofs
from workflows.language import steps
from workflows.language.actions import Done, Failed
from workflows.models import Run, StepRun
from workflows.models.runs import OPEN, StepStatus
from workflows.runs import frames, values
from workflows.runs.results import Failure


def start(run: Run, parent: StepRun, items: list[str]) -> None:
    """On a retry, only the children that failed run again."""
    if parent.children.exists():
        reopen(parent.children.filter(status=StepStatus.FAILED), status=StepStatus.QUEUED)
    else:
        _create_children(run, parent, items)
    queued = parent.children.filter(status=StepStatus.QUEUED).order_by("index")
    if (first := queued.first()) and not _asks_a_person(run, first):
        queued = parent.children.filter(pk__in=queued.values("pk")[: parent.concurrency])
    queued.update(status=StepStatus.READY, due_at=timezone.now())


def reopen(rows: QuerySet[StepRun], status: StepStatus = StepStatus.READY) -> None:
    rows.update(
        status=status,
        due_at=timezone.now() if status == StepStatus.READY else None,
        attempt=1,
        setbacks=0,
        tries=F("tries") + 1,
        version=F("version") + 1,
        ended_at=None,
    )


def is_its_turn(child: StepRun) -> bool:
    """Writes that need approval are all put to the person at once, and then sent in their turn."""
    parent = StepRun.objects.get(children=child)
    ahead = parent.children.filter(status__in=OPEN, index__lt=child.index).order_by()
    return ahead[: parent.concurrency].count() < parent.concurrency


def let_next_child_in(parent: StepRun) -> bool:
    """False once every child has finished."""
    if following := parent.children.filter(status=StepStatus.QUEUED).order_by("index").first():
        StepRun.objects.filter(pk=following.pk).update(
            status=StepStatus.READY, due_at=timezone.now()
        )
        return True
    unfinished = parent.children.filter(status__in=OPEN).order_by("index")
    window = list(unfinished.values_list("call", flat=True)[: parent.concurrency])
    if len(window) == parent.concurrency and window[-1]:
        call_queue.enqueue(window[-1])
    return bool(window)


def gather(run: Run, parent: StepRun) -> Done | Failed:
    children = list(parent.children.order_by("index"))
    texts = values.load_all(run, (ref for c in children for ref in (c.output_ref, c.error_ref)))
    failed = [child for child in children if child.status == StepStatus.FAILED]
    results = [
        Failed(texts.get(child.error_ref, ""), texts[child.output_ref])
        if child.status == StepStatus.FAILED
        else Done(texts[child.output_ref])
        for child in children
    ]
    joined = steps.gather(frames.step_of(run, parent), results)
    if isinstance(joined, Failed) and failed:
        is_final = any(child.is_final for child in failed)
        return Failure(joined.error, joined.output, failed[0].error_code, is_final)
    return joined


def _create_children(run: Run, parent: StepRun, items: list[str]) -> None:
    step = frames.step_of(run, parent)
    child_type = steps.child_step(step).type
    run.step_count += len(items)
    StepRun.objects.bulk_create(
        StepRun(
            run=run,
            parent=parent,
            index=index,
            workflow_name=parent.workflow_name,
            step_id=parent.step_id,
            step_type=child_type,
            label=parent.label + steps.child_label(step, index).removeprefix(step.id),
            nesting=parent.nesting + 1,
            call_depth=parent.call_depth,
            fan_out_id=parent.fan_out_id or parent.pk,
            status=StepStatus.QUEUED,
            input_ref=ref,
        )
        for index, ref in enumerate(values.store(run, items))
    )


def _asks_a_person(run: Run, child: StepRun) -> bool:
    if child.step_type != "tool_call":
        return False
    try:
        return proofs.live_grant(run.binding, frames.call_site_of(run, child)).pauses
    except Refusal:
        return False
