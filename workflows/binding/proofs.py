"""Stores a call site's proof and grant with a digest, and verifies them before each use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError

from connected_services.proto.contracts_pb2 import READ_ONLY
from foundation.digests import digest
from foundation.prepared import prepared
from foundation.refusals import Forbidden, Refusal
from workflows.definitions import Definition, definition_of, problem_document
from workflows.language.call_sites import CallSite
from workflows.language.families import raced_writes
from workflows.language.selectors import AuthoredSelector
from workflows.models import Binding, BoundCallSite, Revision
from workflows.proto.proofs_pb2 import Grant, Proof

ADMISSION_REQUIRED = "NYXID_OPERATION_ADMISSION_REQUIRED"
GRANT_REQUIRED = "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED"
_REBIND = "Nothing was sent. Ask a binder to bind the workflow again."


def _digest_v1(proof: Proof, grant: Grant) -> str:
    facts = [MessageToDict(part, preserving_proto_field_name=True) for part in (proof, grant)]
    return digest("aevatar.proof.v1", facts)


# A stored digest is checked with the recipe that made it. Add recipes; never change one.
RECIPES: dict[str, Callable[[Proof, Grant], str]] = {"v1": _digest_v1}
CURRENT_RECIPE = "v1"


@dataclass(frozen=True)
class Verified:
    row: BoundCallSite
    proof: Proof
    grant: Grant

    @property
    def pauses(self) -> bool:
        return self.grant.risk != READ_ONLY and not self.grant.unattended


def is_published(proof: Proof) -> bool:
    return not (proof.is_authored or proof.is_code)


def bound_call_site(binding: Binding, proof: Proof, grant: Grant) -> BoundCallSite:
    return BoundCallSite(
        binding=binding,
        call_site_id=proof.call_site_id,
        proof=proof.SerializeToString(),
        grant=grant.SerializeToString(),
        seal=f"{CURRENT_RECIPE}:{RECIPES[CURRENT_RECIPE](proof, grant)}",
    )


def verify_all(binding: Binding) -> list[Verified]:
    """Verify and return every call site's proof and grant, including revoked ones."""
    definition = _verified_definition(binding.revision)
    rows = {row.call_site_id: row for row in binding.call_sites.all()}
    return [_verify(binding, site, rows.get(site.id)) for site in definition.call_sites.values()]


def require_bindable(binding: Binding) -> None:
    """Refuse a revision that was bound under earlier rules, and could not be bound now."""
    definition = definition_of(binding.revision)

    def writes(site_id: str) -> bool:
        site = definition.call_sites.get(site_id)
        row = site and binding.call_sites.filter(call_site_id=site_id).first()
        return bool(site and _verify(binding, site, row or None).grant.risk != READ_ONLY)

    found = [(name, each) for name, (errors, _) in definition.checked.items() for each in errors]
    if found := found + list(raced_writes(definition, writes)):
        name, problem = found[0]
        raise Refusal(
            problem.code,
            f"The bound revision of '{name}' cannot run: {problem}",
            "Nothing was sent. Correct the workflow in Studio, and bind it again.",
            status=409,
            problems=[problem_document(each, name) for name, each in found],
        )


def live_grant(binding: Binding, call_site_id: str) -> Verified:
    require_bindable(binding)
    site = _verified_definition(binding.revision).call_sites.get(call_site_id)
    if site is None:
        raise _not_admitted(f"{call_site_id} is not a call site of this revision.")
    verified = _verify(binding, site, _bound.first(binding.pk, call_site_id))
    if verified.row.revoked_at:
        raise revoked(call_site_id)
    return verified


def revoked(call_site_id: str) -> Refusal:
    return Forbidden(GRANT_REQUIRED, f"The grant for {call_site_id} has been revoked.", _REBIND)


def _verified_definition(revision: Revision) -> Definition:
    definition = definition_of(revision)
    if not definition.has_hash(revision.content_hash):
        raise _not_admitted("The revision's text is not what was bound.")
    return definition


def _verify(binding: Binding, site: CallSite, row: BoundCallSite | None) -> Verified:
    if row is None:
        raise _not_admitted(f"{site.id} has no proof.")
    recipe, _, stored = row.seal.partition(":")
    try:
        proof, grant = Proof.FromString(bytes(row.proof)), Grant.FromString(bytes(row.grant))
    except DecodeError as error:
        raise _not_admitted(f"The proof of {site.id} cannot be read.") from error
    is_intact = recipe in RECIPES and RECIPES[recipe](proof, grant) == stored
    if not (is_intact and _proves(proof, site) and _grants(grant, proof, binding)):
        raise _not_admitted(f"The proof of {site.id} is not the one that was bound.")
    return Verified(row, proof, grant)


def _proves(proof: Proof, site: CallSite) -> bool:
    selector = site.selector
    if site.is_code or proof.is_code:
        return site.is_code and proof.is_code and proof.call_site_id == site.id
    if selector is None or proof.call_site_id != site.id:
        return False
    if proof.instance.user_service_id != selector.user_service_id:
        return False
    if isinstance(selector, AuthoredSelector):
        return proof.is_authored and proof.contract.digest == selector.digest
    return not proof.is_authored and proof.contract.operation_id == selector.endpoint_id


def _grants(grant: Grant, proof: Proof, binding: Binding) -> bool:
    revision = binding.revision
    return (
        (grant.scope_id, grant.workflow_id)
        == (revision.workflow.scope_id, revision.workflow.workflow_id)
        and grant.revision_hash == proof.revision_hash == revision.content_hash
        and grant.call_site_id == proof.call_site_id
        and (grant.contract_digest, grant.risk) == (proof.contract.digest, proof.contract.risk)
    )


def _not_admitted(message: str) -> Refusal:
    return Refusal(ADMISSION_REQUIRED, message, _REBIND, status=409).naming_its_code()


@prepared
def _bound(binding_id: Any, call_site_id: str) -> QuerySet[BoundCallSite]:
    return BoundCallSite.objects.filter(binding=binding_id, call_site_id=call_site_id)
