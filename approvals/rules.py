"""Reading and changing rules, for the API and the admin alike."""

from operator import attrgetter

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404

from approvals import hooks, limits, quorums
from approvals.errors import NotYourList, TooManyRules, require_decider
from approvals.models import Contact, Rule
from approvals.people import Person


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
    """Put a rule at its position, counted from 1. An organisation's rule names its holder."""
    if rule.pk is None and rule.level != Rule.Level.ORGANISATION:
        rule.holder = person.subject if rule.level == Rule.Level.OWNER else ""
    _require_editor(person, rule)
    if rule.level == Rule.Level.ORGANISATION:
        quorums.note_roles(person)
    with transaction.atomic():
        listed = locked_list(rule)
        # It was deleted meanwhile, or belongs to another list.
        if rule.pk is not None and rule not in listed:
            raise Http404
        others = [other for other in listed if other != rule]
        if len(others) >= limits.RULES_PER_LIST:
            raise TooManyRules(f"A list holds at most {limits.RULES_PER_LIST} rules.")
        last = len(others) + 1
        rule.position = last if rule.position is None else min(max(rule.position, 1), last)
        rule.save()
        others.insert(rule.position - 1, rule)
        _renumber(others)
        # Only a person gets this far, so their Agent Keys have someone to ask.
        Contact.objects.get_or_create(subject=person.subject)
        before = next((stored for stored in listed if stored == rule), None)
        hooks.rule_changed.run(person.subject, before, rule)
    return rule


def delete_rule(person: Person, rule: Rule) -> None:
    _require_editor(person, rule)
    with transaction.atomic():
        listed = locked_list(rule)
        # As it is stored now: someone may have edited or deleted it meanwhile.
        if stored := next((each for each in listed if each == rule), None):
            listed.remove(stored)
            hooks.rule_changed.run(person.subject, stored, None)
            stored.delete()
            _renumber(listed)


def locked_list(rule: Rule) -> list[Rule]:
    """Lock the list that a rule is in, and return it in order."""
    listed = Rule.objects.filter(level=rule.level, holder=rule.holder)
    # Locked in an order that never changes, so that two editors cannot deadlock.
    return sorted(listed.order_by("pk").select_for_update(), key=attrgetter("position"))


def _renumber(rules: list[Rule]) -> None:
    for position, rule in enumerate(rules, start=1):
        rule.position = position
    Rule.objects.bulk_update(rules, ["position"])


def _require_editor(person: Person, rule: Rule) -> None:
    require_decider(person)
    if not may_edit(person, rule):
        raise NotYourList
