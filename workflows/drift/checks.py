"""Compares a published operation's proof with the live catalog."""

from dataclasses import dataclass
from typing import Any

from connected_services.nyxid.catalog import AUTHORITY_DRIFT, Catalog
from foundation.refusals import Refusal
from workflows.binding import proofs
from workflows.drift.contracts import changes_between
from workflows.models import Binding
from workflows.proto.proofs_pb2 import Proof

CODES = ("NYXID_OPERATION_CONTRACT_DRIFT", AUTHORITY_DRIFT)


@dataclass(frozen=True)
class Drift:
    proof: Proof
    code: str
    changes: list[str]
    # False if the catalog that was read does not show the service, which may be someone else's.
    is_certain: bool = True

    def refusal(self) -> Refusal:
        contract, label = self.proof.contract, self.proof.instance.label
        message = f"{contract.method} {contract.path} on {label} is not as it was bound."
        next_action = "Nothing was sent. Ask a binder to review the change, and bind again."
        return Refusal(self.code, " ".join([message, *self.changes]), next_action, status=409)

    def document(self) -> dict[str, Any]:
        return {
            "callSiteId": self.proof.call_site_id,
            "userServiceId": self.proof.instance.user_service_id,
            "endpointId": self.proof.contract.operation_id,
            "method": self.proof.contract.method.lower(),
            "pathTemplate": self.proof.contract.path,
            "status": "drifted" if self.is_certain else "unverified",
            "driftCode": self.code,
            "changes": self.changes,
        }


def published_proofs(binding: Binding) -> list[Proof]:
    return [each.proof for each in proofs.verify_all(binding) if proofs.is_published(each.proof)]


def drift_of(catalog: Catalog, proof: Proof) -> Drift | None:
    instance, contract = proof.instance, proof.contract
    try:
        catalog.require(instance, contract.operation_id, contract.digest)
    except Refusal as refusal:
        if not catalog.lists(instance):
            return Drift(proof, refusal.code, [refusal.message], is_certain=False)
        return Drift(proof, refusal.code, _changes(catalog, proof))
    return None


def _changes(catalog: Catalog, proof: Proof) -> list[str]:
    try:
        current = catalog.operation(proof.instance, proof.contract.operation_id)
    except Refusal as refusal:
        return [refusal.message if refusal.details else "The service no longer publishes it."]
    return changes_between(proof.contract, current)
