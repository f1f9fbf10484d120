"""Whether the names in a rule or a profile can match a call."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any, cast

from django.core.exceptions import ValidationError

from approvals.models import Approver, Contact, Rule
from approvals.people import Person
from connected_services.callers import people
from connected_services.callers.caller import Caller
from connected_services.conditions import agents
from connected_services.conditions.services import UNKNOWN_ACCOUNT, Services, slug_fits
from connected_services.expressions import ExpressionError
from connected_services.models import OperationProfile
from connected_services.when.checking import check_amount, check_condition
from foundation.refusals import Refusal
from foundation.text import account_title

Record = Rule | OperationProfile
_ACCOUNT = "user_service_id"
LABELS = {
    "user_service_id": "Account",
    "catalog_slug": "Service",
    "path_pattern": "Path",
    "caller": "Agent",
    "when": "Condition",
    "budget_sum": "Amount to add up",
    "budget_max": "Budget",
    "budget_seconds": "Budget's period, in seconds",
}


class Checker:
    """Checks one person's rules and profiles, for one request."""

    def __init__(self, person: Caller) -> None:
        self._person = person
        self.services = Services(person)

    def resolve_names(self, record: Record) -> None:
        """Replace each name with the id that calls carry, or raise a `ValidationError`.

        While NyxID is down, a name that is already stored passes and a new one is a `Refusal`.
        """
        errors: dict[str, Any] = {}
        if not record.user_service_id:
            record.account_name = ""
        for field, resolve in self._resolvers(record):
            name = getattr(record, field)
            try:
                setattr(record, field, resolve(name))
            except ValidationError as error:
                errors[field] = error
            except Refusal:
                if not type(record).objects.filter(pk=record.pk, **{field: name}).exists():
                    raise
        if isinstance(record, Rule):
            errors |= _check_terms(record)
        if errors:
            raise ValidationError(errors)

    def problems(self, stored: Record) -> list[str]:
        """List why a stored record matches no call, leaving out what NyxID cannot confirm now."""
        found, resolved = {}, copy(stored)
        try:
            self.resolve_names(resolved)
        except ValidationError as error:
            found = error.message_dict
            if any(each.code == UNKNOWN_ACCOUNT for each in error.error_dict.get(_ACCOUNT, [])):
                found[_ACCOUNT] = ["NyxID does not list it among your accounts."]
        for field, _ in self._resolvers(stored):
            meant = getattr(resolved, field)
            if meant.casefold() != getattr(stored, field).casefold():
                found[field] = [f"Calls carry the id {meant}. Save this again to use that."]
        found |= {field: [text] for field, text in stored.impossible_conditions().items()}
        return [f"{_label(field)}: {texts[0]}" for field, texts in found.items()]

    def _resolvers(self, record: Record) -> Iterator[tuple[str, Callable[[str], str]]]:
        # In this order, because the service is checked against the account's id.
        if record.user_service_id:
            yield "user_service_id", partial(self._account, record)
        if record.catalog_slug:
            yield "catalog_slug", partial(self._service, record)
        if isinstance(record, Rule) and record.caller:
            yield "caller", partial(self._agent, record)
        if isinstance(record, Rule) and record.tool_set:
            yield "tool_set", partial(_tool_set, record)

    def _account(self, record: Record, name: str) -> str:
        is_sites = record.level == Rule.Level.SITE if isinstance(record, Rule) else not record.owner
        account_id = self.services.account_id(name, may_be_anyones=is_sites)
        if account := self.services.account(account_id):
            is_organisations = isinstance(record, Rule) and record.level == Rule.Level.ORGANISATION
            if is_organisations and account.organisation.id != cast(Rule, record).holder:
                raise ValidationError("An organisation's rules cover only its own accounts.")
            record.account_name = account_title(account.label, account.service_slug)
        elif not type(record).objects.filter(pk=record.pk, user_service_id=account_id).exists():
            record.account_name = ""
        return account_id

    def _service(self, record: Record, name: str) -> str:
        is_pattern = isinstance(record, OperationProfile)
        slug = self.services.catalog_slug(name, is_pattern=is_pattern)
        account = self.services.account(record.user_service_id)
        if account and not slug_fits(slug, account.catalog_slug, is_pattern=is_pattern):
            raise ValidationError("The account is not one of this service's. Leave one out.")
        return slug

    def _agent(self, rule: Rule, name: str) -> str:
        own, *answered_for = Approver.objects.owners_seen_by(self._person.subject)
        agent = agents.agent_id(rule, name, [own, *answered_for])
        agents.require_recognised(rule, agent)
        is_key_in_own_list = rule.level == Rule.Level.OWNER and agent.lower().startswith("key:")
        if is_key_in_own_list and agents.has_acted_for(agent, answered_for):
            raise ValidationError("This key is an organisation's, so your own rules never see it.")
        return agent


# The names that a call's `tool_set` can have. Each app that makes calls adds its own.
CALLING_SETS: set[str] = set()


def resolve_rule(person: Person, rule: Rule) -> None:
    Checker(cast(Caller, person)).resolve_names(rule)


def _check_terms(rule: Rule) -> dict[str, str]:
    """Check the rule's expressions, and replace each approver's address with their subject."""
    errors = {}
    for field, check in (("when", check_condition), ("budget_sum", check_amount)):
        try:
            if expression := getattr(rule, field):
                check(expression)
        except ExpressionError as error:
            errors[field] = f"This cannot be used: {str(error).rstrip('.')}."
    try:
        rule.approvers = list(dict.fromkeys(map(_approver, rule.approvers)))
    except ValidationError as error:
        errors["approvers"] = error.messages[0]
    return rule.contradictions() | errors


def _approver(name: str) -> str:
    try:
        subject = people.subject_of(name)
    except Refusal as refusal:
        if refusal.code != "PERSON_NOT_FOUND":
            raise ValidationError(f"{name}: {refusal.message} Give their NyxID subject.") from None
        subject = ""
    # An unknown subject may be a typing mistake, or an organisation.
    if not Contact.objects.filter(pk=subject).exists():
        raise ValidationError(f"{name} has not signed in here. Ask them to sign in once.")
    return subject


def _tool_set(rule: Rule, name: str) -> str:
    if name.casefold() not in CALLING_SETS:
        raise ValidationError(f"Calls are made only through {', '.join(sorted(CALLING_SETS))}.")
    if name.casefold() == "operations" and rule.methods == ["DELETE"]:
        raise ValidationError("This set offers no DELETE.")
    return name.casefold()


def _label(field: str) -> str:
    return LABELS.get(field, field.replace("_", " ").capitalize())
