from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from approvals import rules
from approvals.errors import NotYourList
from approvals.models import Rule
from approvals.policy import overrides
from connected_services.callers.caller import Caller
from connected_services.execution.policy import with_names
from console.framework.forms import ServiceFormAdmin, accounts_of
from console.framework.names import account_names_of
from console.framework.wording import State
from console.pages.rule_form import RuleForm
from console.pages.rule_lists import lists_of
from console.sign_in.person import person_of

_DECISIONS = {
    "allow": State("Allow", "good"),
    "ask": State("Ask first", "wait"),
    "deny": State("Deny", "bad"),
}
_CONDITIONS = (
    "user_service_id",
    "catalog_slug",
    "methods",
    "path_pattern",
    "risk",
    "caller",
    "tool_set",
)


@admin.register(Rule)
class RuleAdmin(ServiceFormAdmin):
    menu_position = 50
    form = RuleForm
    change_form_template = "admin/rule_form.html"
    fieldsets = [
        ("What the rule does", {"fields": ["rule_list", "decision", "position"]}),
        (
            "Which calls it covers",
            {
                "description": "A call must meet every condition that you fill in. "
                "With none, the rule covers all calls, reads included.",
                "fields": _CONDITIONS,
            },
        ),
        ("What the call says", {"fields": ["when_field", "when_test", "when_value", "when"]}),
        (
            "Budget",
            {
                "description": "With a budget, the rule covers only a call that would take its "
                "agent beyond it. Each agent is counted alone, from when the rule is saved.",
                "fields": ["budget_max", "budget_sum", "budget_seconds"],
            },
        ),
        ("Who approves", {"fields": ["approvers", "approvals_needed"]}),
    ]

    def rows_for(self, person: Caller) -> QuerySet[Rule]:
        return reduce(or_, (each.rules for each in lists_of(person)))

    def may_edit(self, person: Caller, record: Rule) -> bool:
        return rules.may_edit(person, record)

    def lock(self, record: Rule) -> None:
        rules.locked_list(record)

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Rule:
        return self._named(request, super().get_object(request, object_id, from_field))

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if self.has_change_permission(request, obj):
            return self.fieldsets
        return [(None, {"fields": ["level", "position", "decision", "conditions"]})]

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        rules.save_rule(person_of(request), obj)
        # For the message that confirms it.
        obj.names = self._named(request, obj).names

    def delete_model(self, request: HttpRequest, obj: Rule) -> None:
        rules.delete_rule(person_of(request), obj)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.move_up_view))
        return [path("<int:pk>/up/", view, name="approvals_rule_up"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        person = person_of(request)
        context = {
            "title": self.label,
            "lists": [(each, self._rows(request, list(each.rules))) for each in lists_of(person)],
            "is_nyxid_down": accounts_of(person) is None,
        }
        return self.page(request, "admin/rules.html", context)

    def move_up_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.before_transaction(person_of(request))
        with transaction.atomic():
            rule = self.get_object(request, str(pk))
            if not self.has_change_permission(request, rule):
                raise NotYourList
            neighbours = {lower: upper for upper, lower in pairwise(rules.locked_list(rule))}
            if (above := neighbours.get(rule)) and request.POST.get("past") == str(above.pk):
                rule.position = above.position
                rules.save_rule(person_of(request), rule)
            else:
                messages.warning(request, "The list had changed, so nothing was moved.")
        return redirect(self.url("changelist"))

    def _named(self, request: HttpRequest, rule: Rule) -> Rule:
        return with_names(rule, self.name_account(request, rule), account_names_of(request).owners)

    def _rows(self, request: HttpRequest, in_order: list[Rule]) -> list[dict[str, Any]]:
        rows = []
        for index, rule in enumerate(in_order):
            rows.append(
                {
                    "rule": rule,
                    "decision": _DECISIONS[rule.decision],
                    "conditions": self._named(request, rule).conditions,
                    "problems": self.problems(request, rule),
                    "overridden_by": next(
                        (r for r in in_order[:index] if overrides(r, rule)), None
                    ),
                    "above": in_order[index - 1] if index else None,
                    "below": in_order[index + 1] if index + 1 < len(in_order) else None,
                }
            )
        return rows
