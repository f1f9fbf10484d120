"""Going on from a failed run, and starting an ended one over. Either makes a new run.

A run is followed by at most one other, which a constraint holds. So whatever comes after a run
knows everything that was written before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.db import transaction

from connected_services import audit
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.models import Call, Restore
from foundation.refusals import Forbidden, Link, Refusal
from workflows import drafts, limits, scopes
from workflows.drift import findings
from workflows.models import Binding, Delivery, Role, Run, Starter, StepRun, Trigger, values
from workflows.models.runs import RunMode, RunStatus, Source, StepStatus
from workflows.models.triggers import DeliveryStatus
from workflows.retries import copying, refusals, writes
from workflows.retries.revisions import Comparison
from workflows.retries.tree import Tree, calls_a_tool
from workflows.runs import actions as run_actions
from workflows.runs import states
from workflows.runs.progress import TOO_LARGE, Progress
from workflows.triggers import dispatch
from workflows.unattended import actions as starters
from workflows.unattended import blockers


@dataclass(frozen=True)
class _Authority:
    """Whom a new run acts as, and under which binding."""

    caller: Caller
    binding: Binding
    starter: Starter | None


def may_retry(caller: Caller, run: Run) -> bool:
    """Whether the run's credential is the caller's to give. A starter's key is its creator's."""
    if run.mode == RunMode.DURABLE:
        return caller.is_person and caller.subject == run.invoker
    return run_actions.is_credential_owner(caller, run)


def retry(caller: Caller, failed: Run) -> Run:
    """Go on from where the run failed, or return the run that already does."""
    if not may_retry(caller, failed):
        if failed.mode == RunMode.DURABLE:
            who = "Ask the creator of its schedule or trigger to retry it, in person."
        else:
            who = "Ask whoever started the run to retry it, in the same way as they started it."
        message = "A run only ever uses the credential of the caller that started it."
        raise Forbidden("credential_denied", message, who)
    following = _once(failed, partial(_continue, caller, failed))
    if not following.is_continuation:
        message = "The run has been started over, so going on would repeat what that run wrote."
        raise refusals.superseded(message, following)
    return following


def run_again(person: Caller, ended: Run, revision_id: str) -> Run:
    """Start over with the run's input and uploads, or return the run that already has."""
    require_may_run_again(person, ended)
    following = _once(ended, partial(_start_over, person, ended, revision_id))
    if following.is_continuation:
        raise refusals.superseded("The run has been retried, and may have written more.", following)
    return following


def require_may_run_again(person: Caller, run: Run) -> None:
    if not (person.is_person and run_actions.is_invoker(person, run)):
        message = "Only its invoker has a run's input."
        raise Forbidden("credential_denied", message, "Start a run of your own.")
    _require_real_and_ended(run)
    if values.load(run, run.input_ref) is None:
        raise refusals.expired("The run's input")


def repeated_by_running_again(run: Run) -> list[tuple[StepRun, Call]]:
    """Return each write that happened or may have, in this run and in those that it follows."""
    found = []
    for each in reversed(run.lineage()):
        rows = list(each.steps.filter(is_carried_over=False))
        calls = writes.made_by(each, rows)
        found += [(row, call) for row in rows for call in calls[row.pk]]
    return [(row, call) for row, call in found if writes.may_have_happened(call)]


def _once(earlier: Run, start: Callable[[], Run]) -> Run:
    if (following := earlier.following()) is None:
        try:
            return start()
        except Refusal:
            # A concurrent duplicate may have got there first, and be what is now in the way.
            if (following := earlier.following()) is None:
                raise
    following.is_replay = True
    return following


def _continue(caller: Caller, failed: Run) -> Run:
    _require_real_and_ended(failed)
    if failed.status != RunStatus.FAILED:
        raise refusals.not_retryable(f"The run is {failed.status}. Only a failed run can go on.")
    if values.load(failed, failed.input_ref) is None:
        raise refusals.expired("The run's data")
    tree = Tree(failed)
    _require_somewhere_to_go(failed, tree)
    authority = _authority(caller, failed)
    calls = writes.settled(authority.caller, failed, tree)
    comparison = Comparison(failed, tree, authority.binding, calls)
    comparison.check()

    def fill(run: Run) -> None:
        run.first_started_at, run.input_ref = failed.started_at, failed.input_ref
        # A run that had ended in a backup may have been retried since.
        restores = Restore.objects.filter(cause=Restore.Cause.BACKUP)
        since = restores.filter(created_at__gt=failed.created_at)
        run.is_restored = failed.is_restored or since.exists()
        if change := states.carry_over(failed, run):
            raise refusals.not_retryable(f"{change}, so going on could repeat what was done since.")
        run.save()
        copying.copy_steps(failed, run, tree, comparison, calls)
        copying.share_files(failed, run, failed.files.all())
        run.save()

    return _follow(caller, failed, authority, fill, "run_retried")


def _start_over(person: Caller, ended: Run, revision_id: str) -> Run:
    authority = _authority(person, ended, revision_id)

    def fill(run: Run) -> None:
        run.input_ref = ended.input_ref
        if not values.copy(ended, run, {run.input_ref}):
            raise refusals.expired("The run's input")
        states.copy_into(run, authority.caller)
        run.save()
        copying.share_files(ended, run, ended.files.filter(source=Source.UPLOAD))
        Progress(run).begin()

    return _follow(person, ended, authority, fill, "run_started_over")


def _authority(caller: Caller, earlier: Run, revision_id: str = "") -> _Authority:
    """Make the checks that any start makes. This reads NyxID."""
    scopes.get_scope(caller, earlier.workflow.scope_id, Role.RUNNER)
    if earlier.workflow.deleted_at:
        raise scopes.no_such_workflow()
    if earlier.mode != RunMode.DURABLE:
        binding = run_actions.runnable_binding(earlier.workflow, revision_id)
        findings.require_none(caller, binding)
        run_actions.require_room(caller)
        return _Authority(caller, binding, None)
    if (starter := starters.starter_of(earlier)) is None:
        message = "The schedule or trigger that started the run is deleted, and so is its key."
        raise refusals.not_retryable(message, refusals.START_OVER)
    starters.require_creator(caller, starter)
    if isinstance(as_starter := blockers.check(starter), Refusal):
        raise as_starter
    standing.require_may_act(*as_starter.identity)
    binding = run_actions.runnable_binding(starter.workflow, revision_id)
    return _Authority(as_starter, binding, starter)


def _follow(
    asker: Caller, earlier: Run, authority: _Authority, fill: Callable[[Run], None], event: str
) -> Run:
    caller, credential = authority.caller, authority.caller.credential
    run = Run(
        workflow=earlier.workflow,
        binding=authority.binding,
        invoker=caller.subject,
        caller=caller.agent,
        mode=earlier.mode,
        previous=earlier,
        origin=earlier.first,
    )
    with transaction.atomic():
        # Whatever adds a run takes this lock, so a duplicate waits here and then finds the first.
        drafts.lock(run.workflow)
        if following := earlier.following():
            following.is_replay = True
            return following
        starter = authority.starter and _locked_with_room(authority.starter)
        _require_no_replay(earlier)
        fill(run)
        run_actions.launch(caller, run, credential)
        if starter:
            starters.adopt(starter, run)
        audit.record_action(asker, event, str(earlier.pk), run_id=run.pk)
    return run


def _require_real_and_ended(run: Run) -> None:
    if run.mode == RunMode.REHEARSAL:
        raise refusals.not_retryable("A rehearsal has written nothing.", "Rehearse again.")
    if run.status == RunStatus.RUNNING:
        raise refusals.not_retryable("The run has not ended.", "Let it end, or stop it.")


def _require_somewhere_to_go(failed: Run, tree: Tree) -> None:
    if failed.error_code == states.CONFLICT:
        raise refusals.not_retryable("All of the run's steps have run. Only its state was lost.")
    is_too_large = (
        failed.step_count > limits.STEPS_PER_RUN or failed.stored_bytes > limits.RUN_BYTES
    )
    rows = tree.unfinished.values()
    if is_too_large or any(row.status == StepStatus.SUCCEEDED for row in rows):
        raise refusals.not_retryable(f"The run has reached a limit of its size ({TOO_LARGE}).")
    # A list is read again from its first page, unless a profile says that reading it writes.
    for row in filter(calls_a_tool, rows):
        pages = writes.made_by(failed, tree.children(row)).values()
        if any(call.attempt for calls in pages for call in calls):
            raise refusals.not_safe(f"The pages of step '{row.label}' were sent as writes.")


def _locked_with_room(checked: Starter) -> Starter:
    """Lock the starter, if it is still as it was checked and may have another run."""
    starter = starters.locked(checked)
    has_room = isinstance(starter, Trigger) and dispatch.places_left(starter)
    if not has_room and (refusal := starters.overlap(starter)):
        raise refusal
    if starter.version != checked.version:
        raise starters.changed_meanwhile(starter)
    return starter


def _require_no_replay(run: Run) -> None:
    replay = Delivery.objects.filter(replay_of__run=run.first).first()
    while replay and replay.status not in (DeliveryStatus.WAITING, DeliveryStatus.STARTED):
        replay = Delivery.objects.filter(replay_of=replay).first()
    if replay:
        message = "The run's delivery has been replayed, which starts a run of its own."
        refusal = refusals.not_retryable(message, "Go on from the replay's run.")
        raise refusal.on_pages(link=Link("See the replay", replay.get_absolute_url()))
