"""The ordered lists of rules that bear on a person."""

from contextlib import suppress
from dataclasses import dataclass

from django.db.models import QuerySet

from approvals import rules
from approvals.models import Rule
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal


@dataclass(frozen=True)
class RuleList:
    level: str
    holder: str
    title: str
    is_editable: bool

    @property
    def key(self) -> str:
        return f"{self.level}:{self.holder}"

    @property
    def rules(self) -> QuerySet[Rule]:
        return Rule.objects.filter(level=self.level, holder=self.holder)


def lists_of(person: Caller) -> list[RuleList]:
    """Return the rule lists that apply to a person, without organisations' while NyxID is down."""
    organisations = {}
    with suppress(Refusal):
        organisations = person.administered_organisations()
    titles = [
        (Rule.Level.OWNER, person.subject, "Your own rules"),
        *(
            (Rule.Level.ORGANISATION, id, f"Rules of {name or 'an unnamed organisation'}")
            for id, name in organisations.items()
        ),
        (Rule.Level.SITE, "", "The site's rules"),
    ]
    return [
        RuleList(level, holder, title, rules.may_edit(person, Rule(level=level, holder=holder)))
        for level, holder, title in titles
    ]
