"""A worker's loop: lease a due step, perform it outside any transaction, and commit the result.

Any number of workers may do this for one run. Performing a step twice is harmless: steps are pure,
and a call is found again by its idempotency key.
"""

import time
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from foundation import queue, statements
from foundation.limits import REDELIVERY
from foundation.prepared import prepared
from workflows import limits
from workflows.language.actions import Done, Failed
from workflows.models import Run, StepRun
from workflows.models.runs import RunStatus
from workflows.runs import endings, performers, pure_steps
from workflows.runs.progress import Progress
from workflows.runs.results import Abort, StepOutcome, TransientFailure, Wait


def advance(run_id: UUID) -> None:
    run = _running.first(run_id)
    # A worker that loses a step leaves the rest to the winner, or they would compete for each one.
    while run and (row := _next_due(run)) and _lease(row):
        if row.fan_out_id and performers.is_slow(run, row):
            _enqueue_another_worker(run)
        outcome = _perform(run, row)
        # If a worker died here before, a later step may be why. It is then blamed by itself.
        if row.claims == 1:
            outcome = pure_steps.evaluate_ahead(run, row, outcome)
        if not _commit(run, row, outcome):
            endings.undo_for_cancelled_step(run, row, outcome.call)


def sweep_runs() -> None:
    """Enqueue the runs that have a due step, after a delay, a lost message or a lost worker."""
    # `queue.sweep` would postpone the step, and a worker only takes a step that is due.
    now = timezone.now()
    not_enqueued = Q(run__nudged_at__lt=F("due_at")) | Q(run__nudged_at__lt=now - REDELIVERY)
    due = StepRun.objects.filter(not_enqueued, due_at__lte=now)

    def enqueue(run: Run) -> None:
        Run.objects.filter(pk=run.pk).update(nudged_at=now)
        Run.enqueue(run.pk)

    queue.for_batch(Run.objects.filter(pk__in=due.values("run")).only("pk").order_by(), enqueue)


def _next_due(run: Run) -> StepRun | None:
    if row := _due_first.first(run.pk, timezone.now()):
        row.run = run
    return row


def _lease(row: StepRun) -> bool:
    """Postpone the step, unless it has changed since it was read. Its new version is the lease."""
    as_read, now = {"id": row.pk, "version": row.version}, timezone.now()
    row.version, row.claims, row.started_at = row.version + 1, row.claims + 1, row.started_at or now
    leased = {"version": row.version, "claims": row.claims, "due_at": now + limits.STEP_LEASE}
    return bool(statements.update(StepRun, as_read, leased))


def _enqueue_another_worker(run: Run) -> None:
    """Have another worker take the next due step, while this one is busy with its own."""
    now = timezone.now()
    leased = run.steps.filter(due_at__gt=now, claims__gt=0)
    if run.steps.filter(due_at__lte=now).exists() and leased.count() < limits.WORKERS_PER_RUN:
        Run.enqueue(run.pk)


@transaction.atomic
def _commit(run: Run, row: StepRun, outcome: StepOutcome) -> bool:
    """Save the result. Return False if the lease was lost or the run has ended."""
    # The lock orders all of a run's changes, and the version fences a stale worker.
    locked = run.locked()
    if locked.status != RunStatus.RUNNING:
        return False
    # Read afresh: other steps stop its clock, and mark it as having written, without a new version.
    if (fresh := _lock_step.first(row.pk, row.version)) is None:
        return False
    locked.binding, locked.workflow = run.binding, run.workflow
    fresh.run, fresh.started_at = locked, row.started_at
    Progress(locked).apply(fresh, outcome)
    # This worker goes on to whatever is due, so the sweep need not send another.
    locked.nudged_at = timezone.now()
    statements.save(locked)
    return True


def _perform(run: Run, row: StepRun) -> StepOutcome:
    if row.claims > limits.STEP_CLAIMS:
        error = (
            f"Step '{row.label}' was taken by {limits.STEP_CLAIMS} workers, and none finished it."
        )
        return StepOutcome(Abort("WORKFLOW_STEP_LOST", error))
    started = time.monotonic()
    outcome = performers.perform(run, row)
    if isinstance(outcome.result, Done | Failed):
        # A call that has ended counts, however late a worker saw it.
        is_late = bool(row.timeout_ms and (time.monotonic() - started) * 1000 > row.timeout_ms)
        is_late = is_late and outcome.call is None
    else:
        is_late = bool(row.timeout_at and row.timeout_at <= timezone.now())
        is_working = isinstance(outcome.result, Wait) and not outcome.result.pause
        is_late = is_late and (is_working or isinstance(outcome.result, TransientFailure))
    if is_late:
        return StepOutcome(
            Abort("WORKFLOW_STEP_TIMEOUT", f"TIMEOUT after {row.timeout_ms}ms"), outcome.call
        )
    return outcome


@prepared
def _running(run_id: UUID) -> QuerySet[Run]:
    running = Run.objects.filter(pk=run_id, status=RunStatus.RUNNING).order_by()
    return running.select_related("workflow", "binding__revision__workflow")


@prepared
def _due_first(run_id: UUID, now: datetime) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=run_id, due_at__lte=now).order_by("due_at", "id")[:1]


@prepared
def _lock_step(step_id: int, version: int) -> QuerySet[StepRun]:
    return StepRun.objects.select_for_update(no_key=True).filter(pk=step_id, version=version)
