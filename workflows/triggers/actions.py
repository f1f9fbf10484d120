"""Creates and changes triggers, and acts on their deliveries. Each action authorises its caller."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from approvals.errors import require_decider
from connected_services import audit, vault
from connected_services.callers.caller import Caller
from foundation.refusals import Link, Refusal
from workflows import limits
from workflows.definitions import definition_of
from workflows.models import Delivery, Trigger, Workflow
from workflows.models.triggers import DeliveryStatus
from workflows.runs.actions import runnable_binding
from workflows.triggers import bodies, filters, intake, signatures
from workflows.triggers.signatures import Message
from workflows.unattended import actions as starters
from workflows.unattended import admission


@dataclass(frozen=True)
class Settings:
    when: str = ""
    display_name: str = ""
    confirmed_call_site_ids: Collection[str] = ()
    # None leaves it as it is, and a new trigger enabled.
    enabled: bool | None = None


def visible_triggers(caller: Caller) -> QuerySet[Trigger]:
    return starters.visible(Trigger, caller)


def get_trigger(caller: Caller, workflow: Workflow, trigger_id: UUID) -> Trigger:
    if found := visible_triggers(caller).filter(workflow=workflow, pk=trigger_id).first():
        return found
    raise intake.no_such_trigger()


def get_delivery(trigger: Trigger, delivery_id: UUID) -> Delivery:
    if found := trigger.deliveries.select_related("run").filter(pk=delivery_id).first():
        return found
    message, next_action = "The trigger has no such delivery.", "List its deliveries."
    raise Refusal("TRIGGER_DELIVERY_NOT_FOUND", message, next_action, status=404)


def create(
    person: Caller, workflow: Workflow, settings: Settings, signature: str, secret: str = ""
) -> tuple[Trigger, str]:
    """Return the new trigger and its secret, which is made unless it is given."""
    require_decider(person, reverse("admin:workflows_trigger_changelist"))
    trigger = Trigger(
        workflow=workflow, signature=signature, creator=person.subject, confirmed_writes={}
    )
    secret = _usable_secret(trigger, secret)
    _require_room(workflow)
    return _save(person, trigger, settings, secret=secret), secret


def update(person: Caller, trigger: Trigger, settings: Settings) -> Trigger:
    """Save new settings. Confirmed writes that have not changed need not be listed again."""
    starters.require_creator(person, trigger)
    return _save(person, trigger, settings)


def renew_key(person: Caller, trigger: Trigger) -> Trigger:
    starters.require_creator(person, trigger)
    starters.require_still_confirmed(trigger)
    terms = starters.Terms(trigger.display_name, (), renews_key=True)
    return starters.save(person, trigger, terms, _wake)


def replace_secret(person: Caller, trigger: Trigger, secret: str = "") -> str:
    """Return the new secret. The old one is refused from now on."""
    starters.require_creator(person, trigger)
    secret = _usable_secret(trigger, secret)
    with transaction.atomic():
        _keep_secret(starters.locked(trigger), secret)
        starters.record(person, trigger, "secret_replaced")
    return secret


def enable(person: Caller, trigger: Trigger) -> None:
    starters.require_creator(person, trigger)
    starters.require_unblocked(trigger)
    _set_enabled(person, trigger, enabled=True)


def disable(person: Caller, trigger: Trigger) -> None:
    """Start no more runs. Deliveries are still accepted, and wait."""
    starters.require_stopper(person, trigger)
    _set_enabled(person, trigger, enabled=False)


def discard_waiting(person: Caller, trigger: Trigger, until: datetime) -> int:
    """Let no run start for what has been waiting since that time. Return how many there were."""
    starters.require_stopper(person, trigger)
    with transaction.atomic():
        waiting = starters.locked(trigger).waiting().filter(created_at__lte=until)
        if count := waiting.update(status=DeliveryStatus.DISCARDED):
            # No worker would come by to clear it.
            trigger.as_read().update(outage="")
            starters.record(person, trigger, "deliveries_discarded")
    return count


def replay(person: Caller, delivery: Delivery) -> Delivery:
    """Receive the delivery again, under today's filter. Asking twice gives the same replay."""
    starters.require_creator(person, delivery.trigger)
    if earlier := replay_of(delivery):
        return earlier
    if obstacle := replay_obstacle(delivery):
        raise obstacle
    if (body := bodies.body_of(delivery)) is None:
        raise _not_replayable("Its body is no longer kept.", "Send a new event.")
    again = intake.judged(delivery.trigger, Message(body, delivery.external_id, delivery.event))
    again.replay_of_id = delivery.pk
    with transaction.atomic():
        starters.locked(delivery.trigger)
        if earlier := replay_of(delivery):
            return earlier
        intake.commit(again, body)
        audit.record_action(person, "delivery_replayed", f"{delivery.trigger_id} {delivery.pk}")
    return again


def replay_of(delivery: Delivery) -> Delivery | None:
    return Delivery.objects.filter(replay_of=delivery).first()


def replay_obstacle(delivery: Delivery) -> Refusal | None:
    if delivery.status == DeliveryStatus.PING:
        return _not_replayable("A ping starts no run.", "Send a real event.")
    if delivery.status == DeliveryStatus.WAITING:
        return _not_replayable("It is still waiting for its run.", "Let it run.")
    run = delivery.run and delivery.run.latest
    if run and run.ended_at is None:
        refusal = _not_replayable("Its run is still under way.", "Let that run end, or stop it.")
        return refusal.on_pages(link=Link("See the run", run.get_absolute_url()))
    return None


def _save(person: Caller, trigger: Trigger, settings: Settings, secret: str = "") -> Trigger:
    filters.require_usable(settings.when)
    admission.require_fixed_templates(definition_of(runnable_binding(trigger.workflow).revision))
    terms = starters.Terms(settings.display_name, settings.confirmed_call_site_ids)
    return starters.save(person, trigger, terms, partial(_apply, settings, secret))


def _apply(settings: Settings, secret: str, trigger: Trigger) -> None:
    trigger.when = settings.when
    if settings.enabled is not None:
        trigger.enabled = settings.enabled
    if trigger._state.adding:
        _require_room(trigger.workflow)
        _keep_secret(trigger, secret)
    else:
        _wake(trigger)


@transaction.atomic
def _set_enabled(person: Caller, trigger: Trigger, *, enabled: bool) -> None:
    trigger = starters.locked(trigger)
    if trigger.enabled != enabled:
        trigger.enabled = enabled
        _wake(trigger)
        starters.touch(trigger)
        starters.record(person, trigger, "enabled" if enabled else "disabled")


def _wake(trigger: Trigger) -> None:
    """Have a locked trigger's waiting deliveries looked at, as soon as it is saved."""
    trigger.leased_until = None
    if trigger.enabled:
        trigger.is_restored = False
        Trigger.enqueue(trigger.pk)


def _usable_secret(trigger: Trigger, given: str) -> str:
    secret = given or signatures.new_secret()
    signatures.require_usable(trigger.signature, secret)
    return secret


def _keep_secret(trigger: Trigger, secret: str) -> None:
    vault.put(trigger.vault_name("secret"), secret.encode(), None)


def _require_room(workflow: Workflow) -> None:
    if workflow.triggers.count() >= limits.TRIGGERS_PER_WORKFLOW:
        message = f"A workflow may have at most {limits.TRIGGERS_PER_WORKFLOW} triggers."
        raise Refusal("TOO_MANY_TRIGGERS", message, "Delete one.", status=409)


def _not_replayable(message: str, next_action: str) -> Refusal:
    return Refusal("TRIGGER_DELIVERY_NOT_REPLAYABLE", message, next_action, status=409)
