"""A workflow's state: copied into a run as it starts, and committed when it completes.

Locks are taken in the order workflow, run, state.
"""

from collections.abc import Iterable
from hashlib import sha256
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from connected_services import audit, vault
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows.definitions import definition_of
from workflows.language import dates, limits, model
from workflows.language.actions import Done
from workflows.language.items import is_same_value
from workflows.language.problems import quoted
from workflows.language.state import ONLY_THE_STARTED_WORKFLOW, name_set_by, setters
from workflows.language.text import byte_size
from workflows.language.variables import LAST_SUCCESS_AT, STARTED_AT, STATE_PREFIX, Unset
from workflows.models import Run, State, StateValue, Workflow, values
from workflows.models.runs import RunMode, StepStatus
from workflows.runs.results import Abort, Failure

CONFLICT = "WORKFLOW_STATE_CONFLICT"


def copy_into(run: Run, caller: Caller) -> None:
    """Give a new run the state as it is now. Hold the workflow's lock. The caller saves the run."""
    agent = "" if caller.is_person or run.mode == RunMode.DURABLE else caller.agent
    state, _ = _locked().get_or_create(workflow=run.workflow, owner=caller.subject, agent=agent)
    run.state_id, run.state_seen = state.pk, state.version
    run.last_success_at = state.last_success_at
    _copy_values(state, run)


def carry_over(failed: Run, run: Run) -> str:
    """Give a continuation the state that the failed run saw. The caller saves the run.

    If something that it depends on has changed since, say what.
    """
    run.state_id, run.state_seen = failed.state_id, failed.state_seen
    run.last_success_at = failed.last_success_at
    if (state := _locked().filter(pk__in=[failed.state_id]).first()) is None:
        return ""
    definition = definition_of(run.binding.revision)
    names = setters(definition.root)
    reads_time = any(
        LAST_SUCCESS_AT in text for text in (definition.yaml, *definition.inline_yamls.values())
    )
    if (names or reads_time) and state.reset_version > run.state_seen:
        return "The workflow's state has been reset since the run started"
    if newer := state.entries.filter(name__in=names, version__gt=run.state_seen).first():
        return f"Run {newer.run_id} has set {quoted(newer.name)} since this one started"
    if reads_time and state.last_success_at != run.last_success_at:
        return f"Another run has completed since this one read {LAST_SUCCESS_AT}"
    _copy_values(state, run)
    return ""


def given(run: Run, name: str) -> str | None:
    """Return a `run.*` variable, or a `state.NAME` as it was when the run started."""
    if name == STARTED_AT:
        return dates.written(run.started_at)
    if name == LAST_SUCCESS_AT:
        return dates.written(run.last_success_at) if run.last_success_at else Unset(dates.EPOCH)
    ref = (run.state_refs or {}).get(name)
    return values.load(run, ref) if ref else None


def failure_to_keep(
    workflow: model.Workflow, step: model.Step, done: Done, call_depth: int
) -> Failure | None:
    """Fail an `assign` whose value could not be kept, since the run's end is too late for that."""
    if not (done.assigns.startswith(STATE_PREFIX) and name_set_by(workflow, step)):
        return None
    if call_depth:
        return Failure(ONLY_THE_STARTED_WORKFLOW, is_final=True)
    if byte_size(done.output) > limits.STATE_VALUE_BYTES:
        limit = limits.STATE_VALUE_BYTES // limits.KIB
        return Failure(f"{quoted(done.assigns)} would be larger than {limit} KiB", is_final=True)
    return None


def commit(run: Run) -> Abort | None:
    """Keep what a run changed, as it completes. If that would lose a newer value, keep nothing."""
    if run.mode == RunMode.REHEARSAL or run.state_id is None:
        return None
    changed = _changed_by(run)
    state = _locked().get(pk=run.state_id)
    if state.reset_version > run.state_seen:
        return _conflict("The state was reset", changed) if changed else None
    if newer := state.entries.filter(name__in=changed, version__gt=run.state_seen).first():
        return _conflict(f"Run {newer.run_id} set {quoted(newer.name)}", changed)
    if changed:
        state.version += 1
        vault.put_all({_vault_name(state, name): values.encode(v) for name, v in changed.items()})
    for name in changed:
        written = {"version": state.version, "run_id": run.pk}
        StateValue.objects.update_or_create(state=state, name=name, defaults=written)
    state.last_success_at = max(run.started_at, state.last_success_at or run.started_at)
    state.save()
    return None


def visible_states(person: Caller, workflow: Workflow) -> QuerySet[State]:
    """Return the person's own state and their agents'. Like a run's data, nobody else sees it."""
    return workflow.states.filter(owner=person.subject)


def contents(state: State, names: Iterable[str]) -> dict[str, str]:
    wanted = {_vault_name(state, name): name for name in names}
    return {wanted[key]: values.decode(content) for key, content in vault.get_all(wanted).items()}


@transaction.atomic
def reset(person: Caller, workflow: Workflow, state_id: UUID, version: int) -> None:
    """Forget the values and the last success, if the values are still those that were shown."""
    state = visible_states(person, workflow).select_for_update().filter(pk=state_id).first()
    if state is None or state.version != version:
        message = "The state changed while this page was open, so it was not reset."
        raise Refusal(CONFLICT, message, "Look at it again.", status=409)
    _drop_values(state)
    state.version = state.reset_version = state.version + 1
    state.last_success_at = None
    state.save()
    audit.record_action(person, "state_reset", workflow.workflow_id)


def delete_all(workflow: Workflow) -> None:
    """Delete everyone's state. Hold the workflow's lock, and end its runs first."""
    for state in workflow.states.select_for_update():
        _drop_values(state)
        state.delete()


def _copy_values(state: State, run: Run) -> None:
    if kept := contents(state, setters(definition_of(run.binding.revision).root)):
        run.state_refs = dict(zip(kept, values.store(run, list(kept.values())), strict=True))


def _changed_by(run: Run) -> dict[str, str]:
    names = setters(definition_of(run.binding.revision).root)
    step_ids = [step_id for ids in names.values() for step_id in ids]
    succeeded = run.steps.filter(step_id__in=step_ids, parent=None, status=StepStatus.SUCCEEDED)
    # In order, so that the last assignment of each name remains.
    refs = dict(succeeded.values_list("assigns", "output_ref"))
    texts = values.load_all(run, refs.values())
    return {
        name: texts[ref]
        for name, ref in refs.items()
        if not is_same_value(texts[ref], given(run, name))
    }


def _conflict(cause: str, changed: Iterable[str]) -> Abort:
    return Abort(
        CONFLICT,
        f"{cause} while this run was under way, so this run's {', '.join(map(quoted, changed))} "
        "was not kept. All of its steps have run, and its writes were sent: running it again "
        "may repeat them.",
    )


def _locked() -> QuerySet[State]:
    return State.objects.select_for_update(no_key=True)


def _drop_values(state: State) -> None:
    vault.drop_all(f"state:{state.pk}:")
    state.entries.all().delete()


def _vault_name(state: State, name: str) -> str:
    # A digest, because the vault's names are short and ASCII.
    return f"state:{state.pk}:{sha256(name.encode()).hexdigest()[:32]}"
