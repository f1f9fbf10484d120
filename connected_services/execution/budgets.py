"""Counts an agent's calls against the rules' budgets, exactly, however many arrive at once."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, Context, Decimal
from functools import reduce

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.models import Rule
from approvals.policy import Charge, Undecidable
from connected_services import limits
from connected_services.models import Call, Spend
from connected_services.models.call import Effect, Status
from connected_services.when.request import InspectedRequest
from foundation.database import lock

# A call counts from when it is let through, unless it then turns out to have done nothing.
COUNTED_STATUSES = (
    *(Status.PENDING, Status.RUNNING),
    *(Status.SUCCESS, Status.UNCERTAIN, Status.INTERRUPTED),
)
_COUNTS = Q(call__status__in=COUNTED_STATUSES) | Q(call__effect=Effect.MAY_HAVE_CHANGED)
_SUMS = Context(limits.SUM_DIGITS, ROUND_CEILING, MIN_EMIN, MAX_EMAX)


class Overtaken(Exception):
    """Other calls have used up a budget since this one was judged. Judge it again."""


def charge_of(rule: Rule, request: InspectedRequest, used: Decimal) -> Charge:
    try:
        amount = request.amount(rule.budget_sum) if rule.budget_sum else Decimal(1)
    except Undecidable as reason:
        # If a person approves "90" all the same, the service will most likely take it for 90.
        with suppress(Undecidable):
            amount = request.amount(f"to_number({rule.budget_sum})")
            return Charge(rule, amount, is_over=True, doubt="the amount is text, and no number")
        return Charge(rule, Decimal(0), is_over=True, doubt=str(reason))
    return Charge(rule, amount, _is_over(rule, used, amount))


def used(rule: Rule, owner: str, caller: str, *, besides: Call | None = None) -> Decimal:
    counted = _spends(rule, owner, caller).filter(
        _COUNTS, summed=rule.budget_sum, charged_at__gt=start_of_period(rule, timezone.now())
    )
    if besides:
        counted = counted.exclude(call=besides.pk)
    if not rule.budget_sum:
        return Decimal(counted.count())
    return total(map(Decimal, counted.values_list("amount", flat=True)))


def rules_for(owner: str, caller: str) -> QuerySet[Rule]:
    """Return the budgets that can cover an agent. An organisation's shows once it has been used."""
    has_spent = Exists(Spend.objects.filter(rule=OuterRef("pk"), owner=owner, caller=caller))
    rules = Rule.objects.exclude(budget_max="").filter(Q(caller="") | Q(caller__iexact=caller))
    return rules.filter(Q(holder__in=["", owner]) | has_spent)


def total(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(_SUMS.add, amounts, Decimal(0))


def start_of_period(rule: Rule, end: datetime) -> datetime:
    return end - timedelta(seconds=rule.budget_seconds or 0)


def take(call: Call, charges: tuple[Charge, ...]) -> None:
    """Charge a call that may go, or raise `Overtaken`. Call this in the transaction that lets it.

    Charging it again moves its charge to now.
    """
    if charges:
        lock(f"budgets:{call.owner}:{call.caller}")
    for charge in charges:
        rule, now = charge.rule, timezone.now()
        # One that was over already has been approved.
        others = used(rule, call.owner, call.caller, besides=call)
        if not charge.is_over and _is_over(rule, others, charge.amount):
            raise Overtaken
        spends = _spends(rule, call.owner, call.caller)
        spends.filter(charged_at__lte=start_of_period(rule, now)).delete()
        spends.update_or_create(
            rule_id=rule.pk,
            call_id=call.pk,
            owner=call.owner,
            caller=call.caller,
            defaults={"charged_at": now, "summed": rule.budget_sum, "amount": str(charge.amount)},
        )


def _is_over(rule: Rule, used: Decimal, amount: Decimal) -> bool:
    return total([used, amount]) > Decimal(rule.budget_max)


def _spends(rule: Rule, owner: str, caller: str) -> QuerySet[Spend]:
    return Spend.objects.filter(rule=rule.pk, owner=owner, caller=caller)
