from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_serializer, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import hooks, limits, rules
from approvals.api.base import IsPerson, person_of
from approvals.api.budgets import BudgetSerializer
from approvals.models import METHODS, Rule
from foundation.fields import BoundedList, RefusesUnknownFields

# The value that null stands for, so that null clears a condition.
_NO_CONDITION: dict[str, Any] = {
    **dict.fromkeys(("user_service_id", "catalog_slug", "path_pattern", "risk"), ""),
    **dict.fromkeys(("tool_set", "caller", "when"), ""),
    "methods": [],
    "over": {},
    "approvers": [],
    "approvals_needed": 1,
}


class MethodField(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(str(data).upper())


class RuleSerializer(RefusesUnknownFields, serializers.ModelSerializer):
    methods = BoundedList(child=MethodField(METHODS), required=False, max_length=len(METHODS))
    organisation_id = serializers.CharField(
        source="holder",
        required=False,
        allow_null=True,
        max_length=255,
        help_text="For level `organisation`.",
    )
    when = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="A JMESPath condition over `method`, `path`, `query` and `body`.",
    )
    over = BudgetSerializer(source="*", required=False, allow_null=True)
    approvers = BoundedList(
        child=serializers.CharField(max_length=255),
        required=False,
        max_length=limits.APPROVERS_PER_RULE,
        help_text="E-mail addresses or NyxID subjects of people who have signed in here.",
    )
    approvals_needed = serializers.IntegerField(
        required=False, min_value=1, max_value=limits.APPROVERS_PER_RULE
    )

    class Meta:
        model = Rule
        fields = [
            "id",
            "level",
            "organisation_id",
            "position",
            "decision",
            "user_service_id",
            "catalog_slug",
            "methods",
            "path_pattern",
            "risk",
            "tool_set",
            "caller",
            "when",
            "over",
            "approvers",
            "approvals_needed",
        ]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            cleared = {name: blank for name, blank in _NO_CONDITION.items() if name in data}
            data = cleared | {name: value for name, value in data.items() if value is not None}
        return super().to_internal_value(data)

    def to_representation(self, rule: Rule) -> dict[str, Any]:
        document = super().to_representation(rule)
        if rule.level != Rule.Level.ORGANISATION:
            document["organisation_id"] = None
        return document

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.instance:
            if any(
                attrs[f] != getattr(self.instance, f) for f in attrs.keys() & {"level", "holder"}
            ):
                raise serializers.ValidationError({"level": "A rule stays in its list."})
        elif "holder" in attrs:
            if attrs.setdefault("level", Rule.Level.ORGANISATION) != Rule.Level.ORGANISATION:
                raise serializers.ValidationError({"organisation_id": "Only for that level."})
        elif attrs.get("level") == Rule.Level.ORGANISATION:
            raise serializers.ValidationError({"organisation_id": "This field is required."})
        return attrs

    def create(self, validated_data: dict[str, Any]) -> Rule:
        return self.update(Rule(), validated_data)

    def update(self, rule: Rule, validated_data: dict[str, Any]) -> Rule:
        for name, value in validated_data.items():
            setattr(rule, name, value)
        person = person_of(self.context["request"])
        # A rule that no longer matches anything can still be moved out of the way.
        if rule.pk is None or validated_data.keys() != {"position"}:
            try:
                hooks.resolve_names.run(person, rule)
                if impossible := rule.impossible_conditions():
                    raise ValidationError(impossible)
            except ValidationError as error:
                errors = {
                    "over" if name.startswith("budget_") else name: messages
                    for name, messages in error.message_dict.items()
                }
                raise serializers.ValidationError(errors) from error
        return rules.save_rule(person, rule)


@extend_schema_serializer(many=False)
class Rules(serializers.Serializer):
    rules = RuleSerializer(many=True)


@extend_schema(tags=["Rules"])
@extend_schema_view(
    create=extend_schema(summary="Add a rule"),
    retrieve=extend_schema(summary="Read a rule"),
    partial_update=extend_schema(summary="Change or move a rule"),
    destroy=extend_schema(summary="Delete a rule"),
)
class RuleViewSet(viewsets.ModelViewSet):
    queryset = Rule.objects.none()
    serializer_class = RuleSerializer
    permission_classes = [IsPerson]
    http_method_names = ["get", "post", "patch", "delete"]

    def page(self) -> str:
        return reverse("admin:approvals_rule_changelist")

    def get_queryset(self) -> QuerySet[Rule]:
        return rules.visible_rules(person_of(self.request))

    @extend_schema(
        summary="List the site's rules, your organisations' and your own",
        responses={200: Rules},
    )
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return Response({"rules": self.get_serializer(self.get_queryset(), many=True).data})

    def perform_destroy(self, rule: Rule) -> None:
        rules.delete_rule(person_of(self.request), rule)
