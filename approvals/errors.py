from rest_framework.exceptions import APIException

from approvals.people import Person


class ApprovalsError(APIException):
    next_action: str


class PersonRequired(ApprovalsError):
    status_code = 403
    default_code = "PERSON_REQUIRED"
    default_detail = "Only a person can do this, and this credential is an agent's or an app's."
    next_action = "Ask the owner to do it in the browser."


class BrowserRequired(PersonRequired):
    default_detail = "This site takes decisions in the browser only."
    next_action = "Sign in and do it there."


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


def require_person(person: Person) -> None:
    if not person.is_person:
        raise PersonRequired


def require_decider(person: Person) -> None:
    require_person(person)
    if not person.may_decide:
        raise BrowserRequired
