"""The errors of rules and approvals, and the checks that a caller is a person."""

from django.conf import settings
from django.urls import reverse
from rest_framework.exceptions import APIException

from approvals.people import Person

HOW_TO_TRUST_A_TOKEN = (
    "An access token counts as a person only if an operator lists its client, or `first-party`, "
    "in AEVATAR_TRUSTED_CLIENTS."
)


class ApprovalsError(APIException):
    next_action: str


class PersonRequired(ApprovalsError):
    status_code = 403
    default_code = "PERSON_REQUIRED"
    default_detail = "Only a person can do this, and this credential is not accepted as one."

    def __init__(self, page: str) -> None:
        super().__init__()
        self.next_action = ask_a_person(page)


class NotYourList(ApprovalsError):
    status_code = 403
    default_code = "RULE_LIST_FORBIDDEN"
    default_detail = "Operators edit the site's rules, and an organisation's admins edit its rules."
    next_action = "Put the rule in your own list, or ask someone who may edit this one."


class TooManyRules(ApprovalsError):
    status_code = 409
    default_code = "RULE_LIST_FULL"
    next_action = "Remove a rule, or cover several with one pattern."


class AlreadyClosed(ApprovalsError):
    status_code = 409
    default_code = "APPROVAL_ALREADY_CLOSED"
    next_action = "Read the approval to see what became of it."


class NobodyToAsk(ApprovalsError):
    status_code = 403
    default_code = "APPROVAL_NO_APPROVER"
    default_detail = "This call needs a person's approval, and nobody is named to give it."
    next_action = (
        "Ask an operator to name an approver for this account. "
        "If the account is a person's, they need only sign in here once."
    )

    def __init__(self, *, is_short_of_named: bool = False) -> None:
        if is_short_of_named:
            self.default_detail = "A rule needs more approvals than it has approvers for this call."
            self.next_action = (
                "A member cannot approve their own agent's call. "
                "Ask the organisation's admins to name another approver."
            )
        super().__init__()


class NotAnApprover(ApprovalsError):
    status_code = 403
    default_code = "APPROVAL_NOT_YOURS"
    default_detail = "A rule leaves the approval of this call to other people."
    next_action = "Send them the approval's link. You can still deny it."


class CannotStand(ApprovalsError):
    status_code = 409
    default_code = "STANDING_APPROVAL_REFUSED"
    default_detail = "Calls like this one must each be approved, or need other people too."
    next_action = "Nothing was decided. Approve this call alone."


def ask_a_person(page: str = "") -> str:
    """Return a next action that sends a person to the path `page`, by default the inbox."""
    url = settings.PUBLIC_URL + (page or reverse("admin:index"))
    return f"Ask a person to open {url} and do it there. {HOW_TO_TRUST_A_TOKEN}"


def require_person(person: Person, page: str = "") -> None:
    if not person.is_person:
        raise PersonRequired(page)


def require_decider(person: Person, page: str = "") -> None:
    if not person.may_decide:
        raise PersonRequired(page)
