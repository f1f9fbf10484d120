"""Repairs the code service's route at binding, with one write and then a read-back.

NyxID has no compare-and-swap, so a change that someone else makes between our read and our
write can be overwritten. The read-back notices any other.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar
from uuid import uuid4

from django.db import transaction

from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.nyxid import management, transport
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.inventory import read_inventory
from connected_services.proto.contracts_pb2 import ProxyRequest, ServiceInstance
from foundation.refusals import BadGateway, Refusal
from workflows.binding import code_service
from workflows.binding.blockers import Blocked
from workflows.binding.code_service import CodeRoute
from workflows.binding.grants import Consent
from workflows.binding.plans import PlannedSite
from workflows.proto.proofs_pb2 import Proof

_BIND_AGAIN = "Nothing was bound or sent again. Check the service in NyxID, then bind again."

Bound = TypeVar("Bound")


def repair_then_bind(consent: Consent, bind: Callable[[Consent], Bound]) -> Bound:
    """Repair the code service's route if the plan needs that, then bind."""
    wanted = consent.plan.route_change
    if wanted is None:
        return bind(consent)
    # A binding that would be refused anyway must leave the route as it is.
    with transaction.atomic():
        bind(consent)
        transaction.set_rollback(True)
    instance = _repair(consent.binder, wanted)
    sites = [
        _with_instance(instance, site) if site.proof.is_code else site
        for site in consent.plan.sites
    ]
    return bind(replace(consent, plan=replace(consent.plan, sites=sites)))


def _repair(binder: Caller, wanted: CodeRoute) -> ServiceInstance:
    outcome = "unverified"
    try:
        _write(binder, wanted)
        instance, outcome = _read_back(binder, wanted), "applied"
    except Refusal as refusal:
        outcome = "rejected" if refusal.code.endswith("REJECTED") else outcome
        raise
    finally:
        audit.record_action(
            binder,
            "route_changed",
            " ".join(wanted.patch),
            user_service_id=wanted.instance.user_service_id,
            service_slug=wanted.instance.service_slug,
            digest=wanted.change_digest,
            outcome=outcome,
        )
    return instance


def _write(binder: Caller, wanted: CodeRoute) -> None:
    """Send the change once. Only a clear refusal raises; the read-back decides all other cases."""
    try:
        answer = management.send(
            _request(wanted),
            binder.credential,
            idempotency_key=str(uuid4()),
            timeout=limits.NYXID_TIMEOUT,
        )
    except transport.TransportError:
        return
    is_connected = wanted.needs_second_connection and answer.status == 409
    if 400 <= answer.status < 500 and answer.status not in (408, 429) and not is_connected:
        detail = error.message if (error := envelope(answer)) else f"It answered {answer.status}."
        raise _rejected(f"NyxID refused to change the route. {detail}")


def _request(wanted: CodeRoute) -> ProxyRequest:
    if not wanted.needs_second_connection:
        path = management.route("user-services", wanted.instance.user_service_id)
        return management.change("PUT", path, wanted.patch)
    kept = ("forward_access_token", "inject_delegation_token", "delegation_token_scope", "node_id")
    connection = {name: wanted.route.fields[name] for name in kept if wanted.route.fields.get(name)}
    connection |= wanted.patch | {
        "service_slug": code_service.CATALOG_SLUG,
        "slug": code_service.SLUGS[1],
        "label": "Code execution for Aevatar",
    }
    return management.change("POST", management.route("keys"), connection)


def _read_back(binder: Caller, wanted: CodeRoute) -> ServiceInstance:
    try:
        found = code_service.find(binder, read_inventory(binder.credential))
    except (Refusal, Blocked) as error:
        message = "The route may have been changed, but NyxID does not show it as it should be."
        raise _unverified(message) from error
    is_as_asked = wanted.needs_second_connection or (
        found.instance == wanted.instance and found.route.is_patched(wanted.route, wanted.patch)
    )
    if found.patch or not is_as_asked:
        raise _unverified("When read back, the route was not as it was written.")
    return found.instance


def _with_instance(instance: ServiceInstance, site: PlannedSite) -> PlannedSite:
    proof = Proof()
    proof.CopyFrom(site.proof)
    proof.instance.CopyFrom(instance)
    proof.instance.ClearField("recommended_skill_refs")
    return replace(site, proof=proof)


def _rejected(message: str) -> Refusal:
    code = "CODE_EXECUTION_ROUTE_REPAIR_REJECTED"
    return Refusal(code, message, _BIND_AGAIN, status=409).naming_its_code()


def _unverified(message: str) -> Refusal:
    code = "CODE_EXECUTION_ROUTE_REPAIR_UNVERIFIED"
    return BadGateway(code, message, _BIND_AGAIN).naming_its_code()
