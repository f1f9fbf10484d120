"""All that a binder agrees to at one call site."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from connected_services.proto.contracts_pb2 import READ_ONLY
from connected_services.risks import RISK_OF_METHOD, risk_name
from workflows.admin import foresight, wording
from workflows.admin.repetition import Repetitions
from workflows.definitions import Definition
from workflows.language.arguments import Input
from workflows.language.call_sites import CallSite
from workflows.language.step_type import Repetition
from workflows.proto.proofs_pb2 import Proof


@dataclass(frozen=True)
class Terms:
    site: CallSite
    proof: Proof
    repetition: Repetition
    # Empty in the workflow itself.
    child: str

    @property
    def key(self) -> tuple[str, str]:
        """Unlike the call site's id, it survives a new name and a move into a fan-out."""
        return self.child, self.site.step.id

    @property
    def label(self) -> str:
        return " / ".join(filter(None, self.key))

    @property
    def words(self) -> str:
        return wording.request_in_words(self.proof)

    @property
    def risk(self) -> str:
        return risk_name(self.proof.contract.risk)

    @property
    def writes(self) -> bool:
        return self.proof.contract.risk != READ_ONLY

    @property
    def is_said_to_read(self) -> bool:
        return not self.writes and RISK_OF_METHOD[self.proof.contract.method] != READ_ONLY

    @property
    def is_personal(self) -> bool:
        return not self.proof.instance.HasField("organisation")

    @property
    def inputs(self) -> list[Input]:
        return self.site.inputs()

    @property
    def parameters(self) -> list[str]:
        """What the request may carry."""
        contract = self.proof.contract
        named = [f"{each.location} {each.name}" for each in contract.parameters]
        return [*named, "a body"] if contract.HasField("body") else named

    @cached_property
    def foreseen_failure(self) -> str:
        return foresight.foreseen_failure(self.site, self.proof)

    @property
    def confirmation(self) -> str:
        """The value of its checkbox."""
        return json.dumps([self.site.id, self.proof.contract.digest, self.risk])


def terms_of(definition: Definition, proofs: Iterable[Proof]) -> list[Terms]:
    repetitions, found = Repetitions(definition), []
    for proof in proofs:
        site = definition.call_sites[proof.call_site_id]
        child = "" if site.workflow_name == definition.root.name else site.workflow_name
        found.append(Terms(site, proof, repetitions.of(site), child))
    return found
