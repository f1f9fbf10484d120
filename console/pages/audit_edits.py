"""What an audit event's rule, profile or approver said before and after it was edited."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Model
from django.utils.text import capfirst

from approvals.models import Approver, Rule
from connected_services.callers.names import name_in_rule
from connected_services.conditions.checking import LABELS
from connected_services.execution.policy import with_names
from connected_services.models import AuditEvent, OperationProfile
from console.framework.names import UNLISTED, AccountNames, person_name
from foundation.text import parse_json

Stated = dict[str, str]

_MODELS: dict[str, type[Model]] = {
    str(model._meta.verbose_name): model for model in (Rule, OperationProfile, Approver)
}
# These are told through other fields.
_NOT_SHOWN = ("account_name", "holder", "owner", "lost_caller")


@dataclass(frozen=True)
class Difference:
    label: str
    before: str
    after: str


class Edit:
    def __init__(self, event: AuditEvent, accounts: AccountNames) -> None:
        self._kind = event.target.rpartition(" ")[0]
        self._model, self._accounts = _MODELS[self._kind], accounts
        self._before: Stated = event.before or {}
        self._after: Stated = event.after or {}

    @property
    def summary(self) -> str:
        return f"{capfirst(self._kind)} “{self.after or self.before}”"

    @property
    def before(self) -> str:
        return self._sentence(self._before) if self._before else ""

    @property
    def after(self) -> str:
        return self._sentence(self._after) if self._after else ""

    @property
    def fields(self) -> list[Difference]:
        """Return each field that is set on either side, in the model's order."""
        stated = (self._before.keys() | self._after.keys()) - set(_NOT_SHOWN)
        if all(side.get("approvals_needed", "1") == "1" for side in (self._before, self._after)):
            stated.discard("approvals_needed")
        return [
            Difference(
                LABELS.get(field.name) or str(capfirst(field.verbose_name)),
                self._words(field, self._before),
                self._words(field, self._after),
            )
            for field in self._model._meta.concrete_fields
            if field.name in stated
        ]

    def _sentence(self, stated: Stated) -> str:
        if self._model is OperationProfile:
            return stated["name"]
        if self._model is Approver:
            return f"{person_name(stated['person'])} approves for {self._owner(stated)}"
        return str(with_names(_rule(stated), self._account(stated), self._accounts.owners))

    def _words(self, field: Any, stated: Stated) -> str:
        if (value := stated.get(field.name)) is None:
            return ""
        match field.name:
            case "user_service_id":
                return self._account(stated)
            case "account":
                return self._owner(stated)
            case "caller":
                return name_in_rule(_rule(stated), self._accounts.owners)
            case "person":
                return person_name(value)
            case "approvers":
                return ", ".join(map(person_name, parse_json(value)))
            case "methods":
                return ", ".join(parse_json(value))
        return str(dict(field.flatchoices).get(value, value))

    def _account(self, stated: Stated) -> str:
        if not (account_id := stated.get("user_service_id")):
            return ""
        return stated.get("account_name") or self._accounts.called.get(account_id, UNLISTED)

    def _owner(self, stated: Stated) -> str:
        return stated.get("account_name") or person_name(stated["account"])


def _rule(stated: Stated) -> Rule:
    rule = Rule()
    vars(rule).update(stated, methods=parse_json(stated.get("methods", "[]")))
    rule.budget_seconds = int(stated.get("budget_seconds", 0))
    return rule
