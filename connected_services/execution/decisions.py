"""Applies a closed approval to its call, in the same transaction."""

from approvals.models import Approval
from connected_services import limits
from connected_services.execution import ledger, receipts
from connected_services.models.call import Call, Status
from foundation.text import one_line


def follow_approval(approval: Approval) -> None:
    waiting = Call.objects.filter(
        pk=approval.call_id, approval=approval, status=Status.APPROVAL_REQUIRED
    )
    for call in waiting.select_for_update():
        match approval.status:
            case Approval.Status.APPROVED:
                ledger.send_to_queue(call, "approved", approval.decided_by)
            case Approval.Status.DENIED:
                said = f"A person denied this call. {approval.reason}"
                message = one_line(said, 2 * limits.MESSAGE_CHARS)
                next_action = "Do not try another way. Ask the person what they want instead."
                receipt = receipts.not_applied(
                    Status.DENIED, "APPROVAL_DENIED", message, next_action
                )
                ledger.move(call, receipt, "denied", approval.decided_by)
            case Approval.Status.EXPIRED:
                receipt = receipts.not_applied(
                    Status.EXPIRED,
                    "NYXID_CHAT_APPROVAL_EXPIRED",
                    "Nobody answered in time. That is not a no.",
                    "Make a new call when the person is there to approve it.",
                )
                ledger.move(call, receipt, "expired")
            case Approval.Status.WITHDRAWN:
                ledger.move(call, receipts.cancelled(), "cancelled", approval.decided_by)
