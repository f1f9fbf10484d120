"""Evaluates the rules for a call, and requests a person's approval."""

from contextlib import suppress
from copy import copy
from typing import Any

from approvals.lifecycle import Question
from approvals.models import Contact, Rule
from approvals.policy import Facts, Verdict, judge, strictest
from connected_services import limits
from connected_services.admission import summaries
from connected_services.audit import AuditedRefusal
from connected_services.callers.names import name_in_rule, name_of
from connected_services.execution import restored
from connected_services.models import Call
from connected_services.nyxid.credentials import Credential, CredentialKind
from connected_services.nyxid.identity import read_account
from connected_services.proto.contracts_pb2 import (
    DESTRUCTIVE,
    READ_ONLY,
    WRITE,
    Admission,
    Risk,
    ServiceInstance,
)
from connected_services.risks import RISK_OF_METHOD, risk_name
from foundation.refusals import Refusal
from foundation.text import account_title, one_line

DENIED_BY_RULE = "POLICY_DENIED"
ASK_ABOUT_RULE = "Do not try another way. Ask the owner if the rule should change."


class DeniedByRule(AuditedRefusal):
    def __init__(self, rule: Rule, call: Call) -> None:
        message = f"The {rule.level}'s rules deny {rule.conditions}."
        super().__init__(DENIED_BY_RULE, message, ASK_ABOUT_RULE, rule=rule_summary(rule))
        conditions = _named_after(rule, call).conditions
        self.rule_in_words = f"The {rule.level}'s rule {rule.position}: Deny {conditions}"


def verdict_on(call: Call, admission: Admission) -> Verdict:
    """Return the rules' strictest verdict on a call."""
    # A rule may match one exact risk, so a call whose risk a profile raised is also judged at the
    # lower ones.
    lowest = RISK_OF_METHOD[admission.request.method] if admission.profile.risk else admission.risk
    risks = (risk for risk in (DESTRUCTIVE, WRITE, READ_ONLY) if lowest <= risk <= admission.risk)
    return strictest(_verdict_at(risk, call, admission) for risk in risks)


def _verdict_at(risk: Risk, call: Call, admission: Admission) -> Verdict:
    instance = admission.instance
    return judge(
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
    )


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
    return DeniedByRule(verdict.rule, call)


def reason_to_ask(call: Call, admission: Admission, verdict: Verdict) -> str:
    if call.repeat_of_id:
        return "It repeats an identical write that may already have happened."
    if doubt := restored.reason_to_ask(call):
        return doubt
    if call.changes_nyxid:
        return "Every change to NyxID is asked about."
    if (rule := verdict.rule) and verdict.decision == Rule.Decision.ASK:
        rule = _named_after(rule, call)
        if rule.names_lost_caller:
            return f"SECRET_KEY has changed, so the {rule.level}'s rule “{rule}” may mean this key."
        return f"The {rule.level}'s rules ask about {rule.conditions}."
    return admission.origin.ask_because


def _owner_decides(owner: str, credential: Credential) -> bool:
    """Whether the owner is a person. This may query NyxID, and saves their email for the notice."""
    if credential.kind is CredentialKind.SERVICE_ACCOUNT:
        return False
    contact = Contact.objects.filter(pk=owner).first()
    if credential.kind is CredentialKind.DELEGATION or (contact and contact.email):
        return True
    # Of the kinds left, only a key can belong to an organisation.
    if contact is None and credential.is_key:
        return _save_email(owner, credential)
    with suppress(Refusal):
        _save_email(owner, credential)
    return True


def _save_email(owner: str, credential: Credential) -> bool:
    if email := read_account(credential).verified_email:
        Contact.objects.update_or_create(subject=owner, defaults={"email": email})
    return bool(email)


def question(call: Call, admission: Admission, why: str, credential: Credential) -> Question:
    """Word the question for an approver. This asks NyxID, so call it outside a transaction."""
    entry = summaries.entry_for(admission, credential)
    agent = name_of(call.owner, call.caller)
    requester = f"{admission.origin.label} ({agent})" if admission.origin.label else agent
    return Question(
        call_id=call.pk,
        digest=call.request_digest,
        owner=call.owner,
        owner_decides=_owner_decides(call.owner, credential),
        requester=one_line(requester, limits.MESSAGE_CHARS),
        account=_account(admission.instance),
        action=one_line(call.headline, limits.SUMMARY_CHARS),
        summary=one_line(entry and (entry.description or entry.name), limits.MESSAGE_CHARS),
        path_is_a_record=not call.changes_nyxid and summaries.path_is_a_record(call.method, entry),
        risk=call.risk,
        risk_words=call.risk_label if call.changes_nyxid else "",
        why=why,
        group=admission.origin.group,
    )


def _account(instance: ServiceInstance) -> str:
    if not (instance.user_service_id or instance.catalog_slug):
        return instance.label
    holder = instance.organisation.name if instance.HasField("organisation") else "personal"
    return f"{instance.label} ({instance.service_slug}, {holder or 'organisation'})"
