"""Who may do what to a schedule or a trigger, and the changes that are the same for both."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.errors import require_decider
from connected_services import audit, minted_keys, vault
from connected_services.callers.caller import Caller
from foundation.refusals import Forbidden, Link, Refusal
from workflows import drafts, limits, scopes
from workflows.models import Role, Run, Schedule, Starter, StarterKey, Trigger, values
from workflows.models.runs import RunMode
from workflows.runs import actions as run_actions
from workflows.unattended import admission, agents, blockers, keys
from workflows.unattended.admission import Needs

RUN_UNDER_WAY = "SCHEDULE_RUN_UNDER_WAY"

Kind = TypeVar("Kind", bound=Starter)


@dataclass(frozen=True)
class Terms:
    """What a creator agrees to by saving a starter."""

    display_name: str
    confirmed_call_site_ids: Collection[str]
    # Replace the key even if the present one would do.
    renews_key: bool = False
    # When a one-shot's key may expire. Any other key has the usual lifetime.
    needed_until: datetime | None = None


def visible(kind: type[Kind], caller: Caller) -> QuerySet[Kind]:
    in_my_scopes = Q(workflow__scope__in=scopes.scopes_of(caller.subject))
    mine = kind._default_manager.filter(in_my_scopes | Q(creator=caller.subject))
    return mine.select_related("workflow__binding__revision__workflow")


def is_creator(caller: Caller, starter: Starter) -> bool:
    """Return whether the caller is the creator in person."""
    # Their agents do not count, because the starter's key may reach more than an agent does.
    return caller.is_person and caller.subject == starter.creator


def may_stop(caller: Caller, starter: Starter) -> bool:
    return caller.subject == starter.creator or scopes.has_role(
        caller.subject, starter.workflow.scope_id, Role.BINDER
    )


def require_creator(person: Caller, starter: Starter) -> None:
    require_decider(person, starter.get_absolute_url())
    if not is_creator(person, starter):
        message = f"A {starter.noun} runs as its creator, so only they change it or run it."
        raise Forbidden("credential_denied", message, f"Make a {starter.noun} of your own.")


def require_stopper(person: Caller, starter: Starter) -> None:
    """Require the creator or a binder, in person."""
    # No rule applies to stopping a starter, and only a person could undo it.
    require_decider(person, starter.get_absolute_url())
    if person.subject != starter.creator:
        scopes.get_scope(person, starter.workflow.scope_id, Role.BINDER)


def require_unblocked(starter: Starter) -> None:
    if blocker := blockers.local_blocker(starter):
        raise blocker


def require_still_confirmed(starter: Starter) -> None:
    """Refuse a save that shows its creator nothing, if it would confirm another's revision."""
    if starter.was_rebound_by_another:
        raise blockers.unconfirmed("by someone else")


def save(person: Caller, starter: Kind, terms: Terms, apply: Callable[[Kind], None]) -> Kind:
    """Admit the workflow, mint a key if one is needed, and save.

    `apply` sets what is the kind's own. It is given the locked row or, for a new starter, is
    called under the workflow's lock.
    """
    workflow = starter.workflow
    needs, name = admission.of_workflow(workflow), terms.display_name or workflow.name
    scopes.get_scope(person, workflow.scope_id, needs.role)
    needs.require_confirmed(terms.confirmed_call_site_ids, starter.standing_confirmations)
    if drift := blockers.drift_blocker(person, workflow):
        raise drift
    if _can_keep_key(starter, needs, terms):
        minted_keys.revoke_pending(person)
        return _write(person, starter, name, needs, None, apply)
    _require_no_run(starter)
    expires_at = terms.needed_until or timezone.now() + limits.KEY_LIFETIME
    key = starter.new_key(name, service_ids=needs.service_ids, expires_at=expires_at)
    with minted_keys.minting(person, key):
        return _write(person, starter, name, needs, key, apply)


def delete(person: Caller, starter: Starter) -> bool:
    """Delete it and stop its runs. Return False if NyxID has not yet revoked its key."""
    require_stopper(person, starter)
    with transaction.atomic():
        if (fresh := lock_for_deletion(starter)) is None:
            raise changed_meanwhile(starter)
        key_ids = list(fresh.keys.values_list("pk", flat=True))
        delete_locked(person, fresh)
    minted_keys.revoke_pending(person)
    return not keys.pending(Q(pk__in=key_ids))


def lock_for_deletion(starter: Starter) -> Starter | None:
    """Lock and reload it, also against new rows that refer to it, such as a delivery."""
    return type(starter)._default_manager.select_for_update().filter(pk=starter.pk).first()


def delete_locked(person: Caller, starter: Starter) -> None:
    """Delete a locked starter without checking who asks. Its key is left to be revoked."""
    if key := starter.key:
        minted_keys.retire(key)
    for run in starter.open_runs():
        run_actions.stop_if_running(person, run, f"Its {starter.noun} was deleted.")
    vault.drop_all(starter.vault_name(""))
    record(person, starter, "deleted")
    agents.retire(starter)
    starter.delete()


def start_run(starter: Starter, caller: Caller, input: str) -> Run:
    """Start a run as the caller that `blockers.check` gave. Hold the starter's lock."""
    run = run_actions.start(caller, starter.workflow, input, mode=RunMode.DURABLE)
    _keep_key(starter, run)
    return run


def starter_of(run: Run) -> Starter | None:
    """Return what started the run, or the first of the runs before it, unless that is deleted."""
    schedule = Schedule.objects.filter(firings__run=run.first).first()
    return schedule or Trigger.objects.filter(deliveries__run=run.first).first()


def adopt(starter: Starter, run: Run) -> None:
    """Count such a run among the locked starter's own."""
    _keep_key(starter, run)
    if isinstance(starter, Schedule):
        starter.last_run, starter.version = run, starter.version + 1
        starter.save()


def _keep_key(starter: Starter, run: Run) -> None:
    if key := starter.key:
        # Nobody could resume it with this key, so it keeps the key for as long as that lasts.
        values.credential(run).keep_until(key.expires_at)


def locked(starter: Kind) -> Kind:
    rows = type(starter)._default_manager.select_for_update(no_key=True)
    if fresh := rows.filter(pk=starter.pk).first():
        return fresh
    raise changed_meanwhile(starter)


def touch(starter: Starter) -> None:
    """Save a locked starter as a new version."""
    starter.version, starter.updated_at = starter.version + 1, timezone.now()
    starter.outage = ""
    starter.save()


def record(caller: Caller, starter: Starter, what: str) -> None:
    audit.record_action(caller, f"{starter.noun}_{what}", starter.public_id)


def changed_meanwhile(starter: Starter) -> Refusal:
    message = f"The {starter.noun} fired or was changed during this request, which did nothing."
    return Refusal("SCHEDULE_CONFLICT", message, "Read it, and try again.", status=409)


def overlap(starter: Starter) -> Refusal | None:
    """Return a refusal if one of its runs is under way."""
    if (run := starter.open_runs().first()) is None:
        return None
    message = f"A run of the {starter.noun} is still under way."
    next_action = "Let that run end, or stop it."
    return Refusal(RUN_UNDER_WAY, message, next_action, status=409, runId=str(run.pk)).on_pages(
        link=Link("See the run", run.get_absolute_url())
    )


@transaction.atomic
def _write(
    person: Caller,
    starter: Kind,
    name: str,
    needs: Needs,
    key: StarterKey | None,
    apply: Callable[[Kind], None],
) -> Kind:
    is_new = starter._state.adding
    # The revision that was admitted. The row that is about to be locked may show a newer one.
    admitted = run_actions.runnable_binding(starter.workflow).revision
    if is_new:
        drafts.lock(starter.workflow)
    else:
        starter = locked(starter)
    apply(starter)
    if is_new or starter.display_name != name:
        starter.display_name = name
        agents.name_after(starter)
    starter.confirmed_writes, starter.confirmed_revision = needs.writes, admitted
    starter.finding_code = starter.finding_message = starter.told_code = ""
    touch(starter)
    if key:
        _require_no_run(starter)
        keys.activate(key, starter)
    keys.schedule_expiry_warning(starter)
    record(person, starter, "created" if is_new else "changed")
    return starter


def _can_keep_key(starter: Starter, needs: Needs, terms: Terms) -> bool:
    key = None if terms.renews_key or starter._state.adding else starter.key
    if key is None or key.service_ids != needs.service_ids:
        return False
    needed_until = terms.needed_until or timezone.now() + limits.KEY_WARNING
    return key.expires_at >= needed_until and starter.finding_code != blockers.KEY_UNUSABLE


def _require_no_run(starter: Starter) -> None:
    """Refuse to replace the key while a run is using it."""
    if refusal := overlap(starter):
        raise refusal
