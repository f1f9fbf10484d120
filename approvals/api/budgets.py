"""A rule's `over`, which is stored as three columns."""

from decimal import Decimal
from typing import Any

from rest_framework import serializers

from approvals import limits
from approvals.models import Rule
from foundation.fields import RefusesUnknownFields
from foundation.numbers import from_decimal

_SHAPES = 'Give {"calls", "seconds"}, or {"sum", "max", "seconds"}.'


class BudgetSerializer(RefusesUnknownFields):
    calls = serializers.IntegerField(required=False, min_value=0, max_value=limits.BUDGET_CALLS)
    sum = serializers.CharField(required=False, help_text="A JMESPath expression for the amount.")
    max = serializers.DecimalField(
        # Room for a point and a leading zero.
        limits.BUDGET_DIGITS - 2,
        decimal_places=None,
        required=False,
        min_value=Decimal(0),
        coerce_to_string=False,
    )
    seconds = serializers.IntegerField(
        required=False, min_value=1, max_value=int(limits.BUDGET_PERIOD.total_seconds())
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() not in (set(), {"calls", "seconds"}, {"sum", "max", "seconds"}):
            raise serializers.ValidationError(_SHAPES)
        most = attrs.get("max", attrs.get("calls"))
        return {
            "budget_sum": attrs.get("sum", ""),
            "budget_max": "" if most is None else f"{Decimal(most):f}",
            "budget_seconds": attrs.get("seconds"),
        }

    def to_representation(self, rule: Rule) -> Any:
        if not rule.budget_max:
            return None
        most = from_decimal(Decimal(rule.budget_max))
        what = {"sum": rule.budget_sum, "max": most} if rule.budget_sum else {"calls": most}
        return what | {"seconds": rule.budget_seconds}
