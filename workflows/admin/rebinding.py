"""What binding again carries over for a person to confirm, and what it does to starters."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest

from console.framework import readable
from foundation.refusals import Refusal
from workflows.admin.terms import Terms
from workflows.binding.proofs import Verified
from workflows.models import Starter, Workflow
from workflows.models.starters import starters_of
from workflows.unattended import blockers


@dataclass(frozen=True)
class EarlierChoice:
    """A write that the current binding allows unattended."""

    # Why it is not ticked again, or "" if it is.
    lapsed_because: str


def earlier_choice(terms: Terms, granted: Verified | None) -> EarlierChoice | None:
    if granted is None or not granted.grant.unattended:
        return None
    old, new = granted.proof, terms.proof
    if granted.row.revoked_at:
        return EarlierChoice("its grant was revoked")
    if granted.row.binding.is_restored:
        return EarlierChoice("that grant came back from a backup, and may have been revoked")
    if old.instance.user_service_id != new.instance.user_service_id:
        return EarlierChoice("it now uses another account")
    if (old.contract.method, old.contract.path) != (new.contract.method, new.contract.path):
        return EarlierChoice("it is now another request")
    if old.contract.risk != new.contract.risk:
        return EarlierChoice("its risk has changed")
    return EarlierChoice("")


def forecast(
    workflow: Workflow, proposal: blockers.Proposal
) -> list[tuple[Starter, Refusal | None]]:
    """Return the starters, each with what would block it even if no write asked first."""
    return [(each, blockers.local_blocker(each, proposal)) for each in _starters(workflow)]


def warn_of_blocked_starters(request: HttpRequest, workflow: Workflow) -> None:
    for starter in _starters(workflow):
        if blocker := blockers.local_blocker(starter):
            said = blocker.wording
            text = f"The {starter.noun} “{starter}” is blocked. {said.message} {said.next_action}"
            messages.warning(request, readable.visible(text))


def _starters(workflow: Workflow) -> list[Starter]:
    return [each for each in starters_of(workflow) if not each.is_completed]
