"""Who must approve a call, whether they have, and the question that is put to them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from approvals import quorums, standing
from approvals.lifecycle import Question
from approvals.models import Approval, Contact
from approvals.policy import Verdict
from approvals.quorums import Requirement
from connected_services import limits
from connected_services.admission import summaries
from connected_services.callers.names import name_of
from connected_services.execution import policy
from connected_services.execution.operations import operation_digest, operation_words
from connected_services.models import Call
from connected_services.nyxid.catalog import Catalog, read_catalog
from connected_services.nyxid.credentials import Credential, CredentialKind
from connected_services.nyxid.identity import read_account
from connected_services.proto.contracts_pb2 import Admission, ServiceInstance
from foundation.refusals import Refusal
from foundation.text import one_line


class Need:
    """The approval that a call needs under a verdict. It needs none if `why` is empty."""

    def __init__(self, call: Call, admission: Admission, verdict: Verdict) -> None:
        self._call, self._admission = call, admission
        self.why = policy.reason_to_ask(call, admission, verdict)
        self._requirements: tuple[Requirement, ...] = ()
        self._operation = ""
        if not self.why:
            return
        asks_owner = bool(policy.own_reason_to_ask(call) or admission.origin.ask_because)
        self._requirements = quorums.required_by(
            verdict.asking,
            call.owner,
            owner_is_admin=admission.instance.organisation.role == "admin",
            asks_owner=asks_owner,
        )
        if not (asks_owner or verdict.is_over_budget or call.tool_set == "operations"):
            self._operation = operation_digest(call, admission)

    def is_met_by(self, approval: Approval) -> bool:
        """Whether those who approved are enough. The rules may have changed since they did."""
        return quorums.are_met(self._requirements, quorums.approvers_of(approval))

    def has_standing_approval(self) -> bool:
        return standing.covers(self._operation, self._requirements)

    def use_standing_approval(self) -> bool:
        return standing.use(self._operation, self._requirements, self._call.pk)

    def question(
        self, credential: Credential, catalog: Callable[[], Catalog] | None = None
    ) -> Question:
        """Word the question for an approver. This asks NyxID, so call it outside a transaction."""
        call, admission = self._call, self._admission
        entry = summaries.entry_for(admission, catalog or partial(read_catalog, credential))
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
            path_is_a_record=not call.changes_nyxid
            and summaries.path_is_a_record(call.method, entry),
            risk=call.risk,
            risk_words=call.risk_label if call.changes_nyxid else "",
            why=self.why,
            group=admission.origin.group,
            operation=self._operation,
            operation_words=self._operation and operation_words(call, admission),
            requirements=self._requirements,
        )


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


def _account(instance: ServiceInstance) -> str:
    if not (instance.user_service_id or instance.catalog_slug):
        return instance.label
    holder = instance.organisation.name if instance.HasField("organisation") else "personal"
    return f"{instance.label} ({instance.service_slug}, {holder or 'organisation'})"
