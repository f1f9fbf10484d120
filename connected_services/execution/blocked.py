"""Recording the calls that a rule denied before they were accepted, for their owner to see."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from connected_services import audit, limits
from connected_services.execution import ledger, receipts
from connected_services.execution.policy import DeniedByRule
from connected_services.models.call import BLOCKED, Call, Status
from foundation import statements


@transaction.atomic
def record(call: Call, denial: DeniedByRule) -> None:
    """Audit the denial, and add the call to the ledger unless its caller is flooding it."""
    since = timezone.now() - limits.BLOCKED_CALLS_INTERVAL
    theirs = Call.objects.filter(BLOCKED, owner=call.owner, caller=call.caller)
    recent = theirs.filter(created_at__gt=since).values_list("pk", flat=True)
    kept = list(recent[: limits.BLOCKED_CALLS_KEPT])
    has_room = len(kept) < limits.BLOCKED_CALLS_KEPT
    audit.record_denial(call, denial, is_in_ledger=has_room)
    if has_room:
        _insert(call, denial)
    else:
        Call.objects.filter(pk=kept[0]).update(blocked_after=F("blocked_after") + 1)


def _insert(call: Call, denial: DeniedByRule) -> None:
    # It was never accepted, so no later call may find it by its key or as an identical write.
    call.idempotency_key, call.request_digest, call.repeat_of = "", "", None
    call.blocked_by, call.ended_at = denial.rule_in_words, timezone.now()
    for name, value in ledger.receipt_fields(receipts.refused(Status.DENIED, denial)).items():
        setattr(call, name, value)
    statements.insert(call)
