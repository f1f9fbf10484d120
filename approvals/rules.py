"""Reading and changing rules, for the API and the admin alike."""

from django.db import transaction
from django.db.models import Count, F, Max, Q, QuerySet

from approvals import limits
from approvals.errors import NotYourList, TooManyRules, require_decider
from approvals.models import Rule
from approvals.people import Person
from approvals.signals import policy_changed


def visible_rules(person: Person) -> QuerySet[Rule]:
    visible = Q(level=Rule.Level.SITE) | Q(level=Rule.Level.OWNER, holder=person.subject)
    # Finding a person's organisations takes a request, which most sites can do without.
    if Rule.objects.filter(level=Rule.Level.ORGANISATION).exists():
        organisations = list(person.administered_organisations())
        visible |= Q(level=Rule.Level.ORGANISATION, holder__in=organisations)
    return Rule.objects.filter(visible)


def may_edit(person: Person, rule: Rule) -> bool:
    if rule.level == Rule.Level.SITE:
        return person.is_operator
    if rule.level == Rule.Level.ORGANISATION:
        return rule.holder in person.administered_organisations()
    return rule.holder == person.subject


def save_rule(person: Person, rule: Rule) -> Rule:
    """Put a rule at its position, moving later ones down. An organisation's names its holder."""
    if rule.pk is None and rule.level != Rule.Level.ORGANISATION:
        rule.holder = person.subject if rule.level == Rule.Level.OWNER else ""
    _require_editor(person, rule)
    with transaction.atomic():
        others = Rule.objects.filter(level=rule.level, holder=rule.holder).exclude(pk=rule.pk)
        existing = others.aggregate(count=Count("id"), last=Max("position", default=0))
        if existing["count"] >= limits.RULES_PER_LIST:
            raise TooManyRules(f"A list holds at most {limits.RULES_PER_LIST} rules.")
        if rule.position is None or rule.position > existing["last"]:
            rule.position = existing["last"] + 1
        elif others.filter(position=rule.position).exists():
            others.filter(position__gte=rule.position).update(position=F("position") + 1)
        rule.save()
        policy_changed.send(Rule, record=rule, actor=person.subject, change="saved")
    return rule


def delete_rule(person: Person, rule: Rule) -> None:
    _require_editor(person, rule)
    with transaction.atomic():
        policy_changed.send(Rule, record=rule, actor=person.subject, change="deleted")
        rule.delete()


def _require_editor(person: Person, rule: Rule) -> None:
    require_decider(person)
    if not may_edit(person, rule):
        raise NotYourList
