"""Evaluates the rules for a call, and words what they decide."""

from copy import copy
from decimal import Decimal
from typing import Any

from approvals.models import Rule
from approvals.policy import Charge, Facts, Verdict, judge, strictest
from connected_services.audit import AuditedRefusal
from connected_services.callers.names import name_in_rule
from connected_services.execution import budgets, restored
from connected_services.models import Call
from connected_services.proto.contracts_pb2 import (
    DESTRUCTIVE,
    READ_ONLY,
    WRITE,
    Admission,
)
from connected_services.risks import RISK_OF_METHOD, risk_name
from connected_services.when.request import InspectedRequest
from foundation.text import account_title

DENIED_BY_RULE = "POLICY_DENIED"
ASK_ABOUT_RULE = "Do not try another way. Ask the owner if the rule should change."


class DeniedByRule(AuditedRefusal):
    def __init__(self, rule: Rule, doubt: str, call: Call) -> None:
        message = f"The {rule.level}'s rules deny {rule.conditions}{_in_doubt(doubt)}."
        super().__init__(DENIED_BY_RULE, message, ASK_ABOUT_RULE, rule=rule_summary(rule))
        conditions = _named_after(rule, call).conditions + _in_doubt(doubt)
        self.rule_in_words = f"The {rule.level}'s rule {rule.position}: Deny {conditions}"


class _Contents(InspectedRequest):
    def __init__(self, call: Call, admission: Admission, *, is_free: bool) -> None:
        super().__init__(admission.request)
        self._call, self._is_free = call, is_free

    def charge(self, rule: Rule) -> Charge:
        if self._is_free:
            return Charge(rule, Decimal(0), is_over=False)
        used = budgets.used(rule, self._call.owner, self._call.caller, besides=self._call)
        return budgets.charge_of(rule, self, used)


def verdict_on(call: Call, admission: Admission, *, is_free: bool = False) -> Verdict:
    """Return the rules' strictest verdict on a call. One that `is_free` is within any budget."""
    contents = _Contents(call, admission, is_free=is_free)
    return strictest(judge(facts, contents) for facts in facts_of(call, admission))


def facts_of(call: Call, admission: Admission) -> list[Facts]:
    """Return the call's facts, once for each risk at which it is judged."""
    # A rule may match one exact risk, so a call whose risk a profile raised is also judged at the
    # lower ones.
    lowest = RISK_OF_METHOD[admission.request.method] if admission.profile.risk else admission.risk
    instance = admission.instance
    return [
        Facts(
            owner=call.owner,
            organisation_id=instance.organisation.id,
            caller=call.caller,
            tool_set=call.tool_set,
            user_service_id=instance.user_service_id,
            catalog_slug=instance.catalog_slug,
            method=admission.request.method,
            path=admission.request.path,
            risk=risk_name(risk),
        )
        for risk in (DESTRUCTIVE, WRITE, READ_ONLY)
        if lowest <= risk <= admission.risk
    ]


def rule_summary(rule: Rule | None) -> dict[str, Any] | None:
    return {"id": rule.pk, "level": rule.level, "description": str(rule)} if rule else None


def with_names(rule: Rule, account_name: str, owners: list[str]) -> Rule:
    """Return a copy of the rule that describes itself to a person who sees these owners' agents."""
    named = copy(rule)
    named.names = {rule.user_service_id: account_name, rule.caller: name_in_rule(rule, owners)}
    return named


def _named_after(rule: Rule, call: Call) -> Rule:
    # The rule matched the call, so any account that it names is the call's.
    return with_names(rule, account_title(call.service_label, call.service_slug), [call.owner])


def denial(verdict: Verdict, call: Call) -> DeniedByRule | None:
    if verdict.rule is None or verdict.decision != Rule.Decision.DENY:
        return None
    return DeniedByRule(verdict.rule, verdict.doubt, call)


def reason_to_ask(call: Call, admission: Admission, verdict: Verdict) -> str:
    if reason := own_reason_to_ask(call):
        return reason
    if verdict.decision != Rule.Decision.ASK or verdict.rule is None:
        return admission.origin.ask_because
    rule = _named_after(verdict.rule, call)
    if rule.names_lost_caller:
        return f"SECRET_KEY has changed, so the {rule.level}'s rule “{rule}” may mean this key."
    reason = f"The {rule.level}'s rules ask about {rule.conditions}{_in_doubt(verdict.doubt)}."
    others = (_named_after(each, call) for each in verdict.asking if each != rule)
    sentences = [reason, *(f"The {r.level}'s ask about {r.conditions}." for r in others)]
    beyond = (c.rule for c in verdict.charges if c.is_over and c.rule not in verdict.asking)
    return " ".join(sentences + [f"It is beyond a budget of {r.budget_words}." for r in beyond])


def own_reason_to_ask(call: Call) -> str:
    """Return why the gateway asks whatever the rules say, or an empty string."""
    if call.repeat_of_id:
        return "It repeats an identical write that may already have happened."
    if doubt := restored.reason_to_ask(call):
        return doubt
    return "Every change to NyxID is asked about." if call.changes_nyxid else ""


def _in_doubt(doubt: str) -> str:
    return f", which may include this one: {doubt}" if doubt else ""
