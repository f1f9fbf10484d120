"""The worker's side of a queued call: rechecks it, claims it and sends it."""

import time
from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from approvals import lifecycle
from approvals.errors import NobodyToAsk
from approvals.models import Approval
from approvals.policy import Charge
from connected_services import limits
from connected_services.callers import standing
from connected_services.execution import (
    budgets,
    hooks,
    ledger,
    management,
    payloads,
    policy,
    receipts,
)
from connected_services.execution.asking import Need
from connected_services.execution.checkpoints import Checkpoint
from connected_services.execution.sending import send_and_save
from connected_services.files.storage import StorageFailed
from connected_services.models.call import Call, Status
from connected_services.nyxid import delegation, throttling
from connected_services.nyxid.catalog import AUTHORITY_DRIFT, read_catalog
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.inventory import read_inventory
from connected_services.proto.contracts_pb2 import Admission, ServiceInstance
from connected_services.vault import VaultKeyMissing
from foundation.database import Outage, detect_outage, retry_through_outage
from foundation.refusals import Forbidden, RateLimited, Refusal, Unauthorized, Unavailable

_START_OVER = "Nothing was sent. Look the service and operation up again, then make a new call."


def dispatch(call: Call) -> None:
    admission = payloads.admission_of(call.pk)
    if admission is None or (secret := payloads.secret_of(call, admission)) is None:
        ledger.expire(call, "The call's request is no longer kept.")
        return
    try:
        if (credential := payloads.credential(call).usable()) is None:
            ledger.move(call, receipts.authorization_required(), "parked")
            return
        if not hooks.may_send.all(call):
            ledger.defer(call)
            return
        if seconds := throttling.seconds_to_defer(credential.headers):
            ledger.defer(call, seconds)
            return
        credential = payloads.credential(call).refreshed(credential)
        _check_target(call, admission, credential)
        if not (call.is_read or _wait_for_rate_limit(credential)):
            ledger.postpone(call, receipts.throttled(1))
            return
        # Last, so that a rule made while NyxID was answering still counts.
        if not (_is_permitted(call, admission, credential) and hooks.may_send.all(call)):
            return
        Checkpoint.BEFORE_CLAIM.reach(call)
        standing.require_may_act(call.owner, call.caller)
    except VaultKeyMissing:
        # The sweep tries again, without using up the call's attempts.
        raise
    except Refusal as refusal:
        _record_refusal(call, refusal)
        return
    if _claim(call):
        Checkpoint.AFTER_CLAIM.reach(call)
        send_and_save(call, admission, credential, secret)


def _claim(call: Call) -> bool:
    """Claim the call, and after a database outage check whether the claim committed."""
    # A commit can succeed as its connection breaks. Abandoning it would leave the call uncertain.
    try:
        with detect_outage():
            return ledger.claim(call)
    except Outage:
        if call.status != Status.RUNNING:
            raise
    # The two timestamps distinguish this claim from one that another worker has made since.
    ours = Call.objects.filter(
        pk=call.pk, version=call.version, sent_at=call.sent_at, due_at=call.due_at
    )
    return retry_through_outage(ours.exists, limits.SAVE_PATIENCE)


def _wait_for_rate_limit(credential: Credential) -> bool:
    # A write waits before its claim, where it can be cancelled and a crash cannot make it
    # uncertain.
    return throttling.acquire(credential.headers, time.monotonic() + limits.THROTTLED_WAIT)


def _check_target(call: Call, admission: Admission, credential: Credential) -> None:
    if call.changes_nyxid:
        # Without an approval it is about to be asked about, and nothing is read for it yet.
        if call.approval:
            management.check_instance(admission, credential)
    elif _may_have_drifted(call, admission):
        _check_for_drift(call, admission, credential)


def _may_have_drifted(call: Call, admission: Admission) -> bool:
    age = timezone.now() - call.created_at
    has_waited = bool(call.version) or age > limits.ADMISSION_FRESHNESS
    return has_waited and not admission.selector.HasField("authored")


def _is_permitted(call: Call, admission: Admission, credential: Credential) -> bool:
    """Whether the current rules allow sending the call. If they require an approval, request it."""
    while True:
        verdict = policy.verdict_on(call, admission)
        if denial := policy.denial(verdict, call):
            raise denial
        need = Need(call, admission, verdict)
        with suppress(budgets.Overtaken):
            if _let_through(call, admission, need, verdict.charges):
                return True
            _ask(call, need.question(credential))
            return False


def _let_through(call: Call, admission: Admission, need: Need, charges: tuple[Charge, ...]) -> bool:
    if call.approval:
        _check_approval(call.approval, call, admission)
    is_cleared = not need.why or (call.approval is not None and need.is_met_by(call.approval))
    if is_cleared and not charges:
        return True
    with transaction.atomic():
        if is_cleared := is_cleared or need.use_standing_approval():
            budgets.take(call, charges)
    return is_cleared


def _ask(call: Call, question: lifecycle.Question) -> None:
    try:
        with transaction.atomic():
            approval = lifecycle.ask(question)
            if not ledger.move(call, receipts.approval_required(), "asked", approval=approval):
                transaction.set_rollback(True)
    except NobodyToAsk as error:
        raise Forbidden(error.default_code, str(error), error.next_action) from error


def _check_approval(approval: Approval, call: Call, admission: Admission) -> None:
    approved = (Approval.Status.APPROVED, call.pk, management.request_digest(admission, call.owner))
    if (approval.status, approval.call_id, approval.digest) != approved:
        message = "The approval is not for this exact call."
        raise Forbidden("approval_grant_mismatch", message, _START_OVER)


def _check_for_drift(call: Call, admission: Admission, credential: Credential) -> None:
    frozen = admission.instance
    listings = {row.instance.user_service_id: row for row in read_inventory(credential).listings}
    listing = listings.get(frozen.user_service_id)
    if listing is None or _identity(listing.instance, call) != _identity(frozen, call):
        message = (
            "The service was changed, or put out of this caller's reach, while the call waited."
        )
        raise Refusal(AUTHORITY_DRIFT, message, _START_OVER, status=409)
    if listing.obstacle:
        found = listing.diagnostic()
        raise Refusal(found.code, found.message, found.next_action, status=409)
    if admission.selector.HasField("published"):
        published = admission.selector.published
        read_catalog(credential).require(frozen, published.operation_id, published.operation_digest)


def _identity(instance: ServiceInstance, call: Call) -> tuple[str, ...]:
    return (
        instance.service_slug,
        instance.catalog_service_id,
        instance.catalog_slug,
        # To an organisation's own key, its services look personal.
        instance.organisation.id or call.owner,
        instance.node_id,
    )


def _record_refusal(call: Call, refusal: Refusal) -> None:
    match refusal:
        case standing.AgentPaused():
            ledger.defer(call, limits.PAUSE_POLL.total_seconds())
        case Unauthorized() if payloads.credential(call).should_park(refusal):
            ledger.move(call, receipts.authorization_required(), "parked")
        case RateLimited():
            ledger.postpone(call, receipts.throttled(refusal.retry_after))
        # Waiting would not help: the token is about to expire, or the call's file is lost.
        case Refusal(code=delegation.REFRESH_FAILED) | StorageFailed():
            ledger.move(call, receipts.refused(Status.ERROR, refusal), "ended")
        case Unavailable():
            ledger.postpone(call, receipts.unreachable())
        case policy.DeniedByRule():
            receipt = receipts.refused(Status.DENIED, refusal)
            ledger.move(call, receipt, "ended", blocked_by=refusal.rule_in_words)
        case Forbidden():
            ledger.move(call, receipts.refused(Status.DENIED, refusal), "ended")
        case _:
            ledger.move(call, receipts.refused(Status.ERROR, refusal), "ended")
