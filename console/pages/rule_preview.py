"""Tries a rule that is not yet saved on the latest calls. Nothing is sent or charged."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from heapq import nlargest
from operator import attrgetter

from approvals.models import Rule
from approvals.policy import Charge, Facts, matches, verdict_of
from connected_services import expressions
from connected_services.callers.caller import Caller
from connected_services.execution import budgets, payloads, policy
from connected_services.models import Call
from connected_services.proto.contracts_pb2 import Admission, ProxyRequest, ServiceInstance
from connected_services.vault import VaultKeyMissing
from connected_services.when.checking import parts_read
from connected_services.when.request import InspectedRequest
from console import limits
from console.framework.forms import accounts_of


@dataclass(frozen=True)
class Preview:
    tried: int
    # Newest first, each with the reason if the rule caught it only for being undecidable.
    caught: list[tuple[Call, str]]
    # Calls that meet the other conditions, but whose query or body is not kept.
    unknown: int


class _PastRequest(InspectedRequest):
    def __init__(self, request: ProxyRequest, used: Decimal) -> None:
        super().__init__(request)
        self._used = used

    def charge(self, rule: Rule) -> Charge:
        return budgets.charge_of(rule, self, self._used)


def preview(rule: Rule, person: Caller, owners: list[str]) -> Preview:
    calls = _latest_calls([person.subject] if rule.level == Rule.Level.OWNER else owners)
    accounts = {each.user_service_id: each for each in accounts_of(person) or []}
    read = [parts_read(expressions.parse(text)) for text in (rule.when, rule.budget_sum) if text]
    spent: defaultdict[tuple[str, str], list[tuple[Call, Decimal]]] = defaultdict(list)
    caught, unknown = [], 0
    for call in reversed(calls):
        kept = _kept_admission(call)
        admission = kept or _from_ledger(call, accounts.get(call.user_service_id))
        if not any(_covers(rule, facts) for facts in policy.facts_of(call, admission)):
            continue
        lost = {"query"} if call.method in ("GET", "HEAD") else {"query", "body"}
        if not kept and any(lost & parts for parts in read):
            unknown += 1
            continue
        theirs, since = (
            spent[call.owner, call.caller],
            budgets.start_of_period(rule, call.created_at),
        )
        used = budgets.total(amount for earlier, amount in theirs if earlier.created_at > since)
        verdict = verdict_of(rule, _PastRequest(admission.request, used))
        if verdict.rule:
            caught.append((call, verdict.doubt))
        if call.status in budgets.COUNTED_STATUSES and verdict.decision != Rule.Decision.DENY:
            theirs += [(call, charge.amount) for charge in verdict.charges]
    return Preview(len(calls), caught[::-1], unknown)


def _latest_calls(owners: list[str]) -> list[Call]:
    # One owner at a time, so that the index gives the order.
    found = [c for o in owners for c in Call.objects.filter(owner=o)[: limits.PREVIEWED_CALLS]]
    return nlargest(limits.PREVIEWED_CALLS, found, key=attrgetter("created_at"))


def _kept_admission(call: Call) -> Admission | None:
    with suppress(VaultKeyMissing):
        return payloads.admission_of(call.pk) if call.queued_at else None
    return None


def _from_ledger(call: Call, account: ServiceInstance | None) -> Admission:
    return Admission(
        instance=account or ServiceInstance(user_service_id=call.user_service_id),
        request=ProxyRequest(method=call.method, path=call.path),
        risk=call.risk.upper(),
    )


def _covers(rule: Rule, facts: Facts) -> bool:
    is_others = rule.holder != (facts.organisation_id or facts.owner)
    return matches(rule, facts) and not (rule.level == Rule.Level.ORGANISATION and is_others)
