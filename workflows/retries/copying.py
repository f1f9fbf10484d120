"""Fills a new run from the one that it follows, which is left as it is."""

from copy import copy

from django.db.models import QuerySet
from django.utils import timezone

from connected_services.models import Call
from workflows.models import EarlySignal, Run, StepRun, values
from workflows.models.runs import RunFile, StepStatus
from workflows.retries import refusals, writes
from workflows.retries.revisions import Comparison
from workflows.retries.tree import Tree
from workflows.runs.files import records


def copy_steps(
    source: Run, run: Run, tree: Tree, comparison: Comparison, calls: dict[int, list[Call]]
) -> None:
    """Copy the steps and their values, and queue the unfinished. The caller saves the run."""
    dropped = {row.pk for pk in comparison.restarts for row in tree.inside(tree.rows[pk])}
    copies = {pk: copy(row) for pk, row in tree.rows.items() if pk not in dropped}
    for pk, row in copies.items():
        workflow, step = comparison.workflow_of(row), comparison.restarts.get(pk)
        row.run, row.workflow_name = run, workflow.name
        row.is_carried_over = pk not in tree.unfinished
        if row.is_carried_over:
            continue
        # Another step may have taken this one's place.
        own = [] if step and step.id != row.step_id else calls.get(pk, [])
        _reopen(row, own)
        if step:
            row.step_id, row.step_type, row.wrote = step.id, step.type, False
        if not row.nesting:
            row.label, row.timeout_ms = row.step_id, workflow.step(row.step_id).timeout_ms
        if any(map(writes.may_have_happened, own)):
            # So that no `retry` of a step around it starts over.
            for each in (row, *tree.above(row)):
                copies[each.pk].wrote = True
    # Each step starts those inside it, as it does for its own `retry`.
    outermost = copies[tree.children(None)[-1].pk]
    outermost.status, outermost.due_at = StepStatus.READY, timezone.now()

    signals = list(source.early_signals.all())
    refs = {
        ref for row in copies.values() for ref in (row.input_ref, row.output_ref, row.error_ref)
    }
    if not values.copy(source, run, refs | {run.input_ref} | {s.payload_ref for s in signals}):
        raise refusals.expired("The run's data")
    _insert(copies)
    run.step_count = len(copies)
    EarlySignal.objects.bulk_create(
        EarlySignal(run=run, name=s.name, step_label=s.step_label, payload_ref=s.payload_ref)
        for s in signals
    )


def share_files(source: Run, run: Run, rows: QuerySet[RunFile]) -> None:
    """Give the run these files, under the same ids. The caller saves the run."""
    files = records.load(source, rows)
    if len(files) < len(rows) or not all(
        records.add(run, file.row.source, file.name, file.media_type, file.content)
        for file in files
    ):
        raise refusals.expired("A file of the run")


def _reopen(row: StepRun, calls: list[Call]) -> None:
    row.status, row.call = StepStatus.QUEUED, None
    row.earlier_calls = [str(call.pk) for call in calls] or None
    row.output_ref = row.error_ref = row.error_code = row.branch_key = row.pause = ""
    row.attempt, row.tries, row.setbacks, row.claims, row.is_final = 1, row.tries + 1, 0, 0, False
    row.due_at = row.timeout_at = row.started_at = row.ended_at = None


def _insert(copies: dict[int, StepRun]) -> None:
    """Insert the rows, given by their old ids. The order of ids is the order in which steps ran."""
    batch: dict[int, StepRun] = {}
    for old_id, row in copies.items():
        if row.parent_id in batch:
            StepRun.objects.bulk_create(batch.values())
            batch = {}
        row.pk = None
        row.parent_id = row.parent_id and copies[row.parent_id].pk
        row.fan_out_id = row.fan_out_id and copies[row.fan_out_id].pk
        batch[old_id] = row
    StepRun.objects.bulk_create(batch.values())
