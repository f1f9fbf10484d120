"""The terms that a binder confirms for one call site."""

import json
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

from connected_services.admission.bodies import Lookups
from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.proto.contracts_pb2 import READ_ONLY, File
from connected_services.risks import RISK_OF_METHOD, risk_name
from foundation import media_types
from foundation.refusals import Refusal
from workflows.admin import wording
from workflows.definitions import Definition
from workflows.language import json_text, model, paging
from workflows.language.arguments import Input, read_arguments
from workflows.language.call_sites import CallSite, called_workflows
from workflows.language.children import children_of
from workflows.language.expressions import has_expression
from workflows.language.paths import edges, may_jump_anywhere
from workflows.language.step_type import Repetition
from workflows.proto.proofs_pb2 import Proof
from workflows.runs import admissions


class Repetitions:
    """How often one run can reach a call site, counting the workflows that call its own."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._callers: dict[str, list[tuple[str, model.Step]]] = defaultdict(list)
        self._following: dict[str, dict[str, set[str]]] = {}
        self._of_workflow: dict[str, Repetition] = {}
        for workflow in definition.workflows:
            self._following[workflow.name] = _following(workflow)
            for step, name in called_workflows(workflow):
                if callee := definition.by_name.get(name):
                    self._callers[callee.name].append((workflow.name, step))

    def of(self, site: CallSite) -> Repetition:
        return self._step(site.workflow_name, site.step)

    def _step(self, workflow_name: str, step: model.Step) -> Repetition:
        if _leads_back(self._following[workflow_name], step.id):
            return Repetition.LOOP
        own = children_of(step.parent_type).repetition if step.is_child else Repetition.ONCE
        paged = Repetition.EACH_PAGE if step.paginate else Repetition.ONCE
        return max(own, paged, self._workflow(workflow_name))

    def _workflow(self, name: str) -> Repetition:
        if name not in self._of_workflow:
            # This is read back only if the workflow ends up calling itself.
            self._of_workflow[name] = Repetition.LOOP
            callers = self._callers[name]
            least = Repetition.SEVERAL_CALLERS if len(callers) > 1 else Repetition.ONCE
            self._of_workflow[name] = max([least, *(self._step(*each) for each in callers)])
        return self._of_workflow[name]


def _following(workflow: model.Workflow) -> dict[str, set[str]]:
    following: dict[str, set[str]] = defaultdict(set)
    for edge in edges(workflow):
        following[edge.source].add(edge.target)
    anywhere = set(workflow.steps_by_id)
    return following | {step.id: anywhere for step in workflow.steps if may_jump_anywhere(step)}


def _leads_back(following: dict[str, set[str]], step_id: str) -> bool:
    reached: set[str] = set()
    frontier = {step_id}
    while frontier and step_id not in reached:
        frontier = {after for each in frontier for after in following[each]} - reached
        reached |= frontier
    return step_id in reached


@dataclass(frozen=True)
class Terms:
    site: CallSite
    proof: Proof
    repetition: Repetition
    # Empty in the workflow itself.
    child: str

    @property
    def key(self) -> tuple[str, str]:
        """Identifies the call site across a renaming of the workflow or a move into a fan-out."""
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
    def is_declared_read_only(self) -> bool:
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
    def predicted_failure(self) -> str:
        return _predict_failure(self.site, self.proof)

    @property
    def confirmation(self) -> str:
        """The value of the call site's confirmation checkbox."""
        return json.dumps([self.site.id, self.proof.contract.digest, self.risk])


def terms_of(definition: Definition, proofs: Iterable[Proof]) -> list[Terms]:
    repetitions, found = Repetitions(definition), []
    for proof in proofs:
        site = definition.call_sites[proof.call_site_id]
        child = "" if site.workflow_name == definition.root.name else site.workflow_name
        found.append(Terms(site, proof, repetitions.of(site), child))
    return found


_ANY_FILE = Lookups(find_file=lambda file_id: File(media_type=media_types.UNKNOWN))


def _predict_failure(site: CallSite, proof: Proof) -> str:
    """Return why the step's written arguments would fail in every run, or "". It blocks nothing."""
    filled_later = [each.name.lower() for each in site.inputs() if not each.is_fixed]
    has_no_shape = "arguments" in filled_later or any(map(has_expression, filled_later))
    if site.arguments is None or has_no_shape:
        return ""
    arguments = site.arguments
    if (paginate := site.step.paginate) and not paginate.next:
        arguments = paging.with_cursor(paginate, arguments, '"${page}"')
    try:
        admissions.build(*_with_stand_ins(proof, arguments), _ANY_FILE)
    except Refusal as refusal:
        # The value is not known yet, so a complaint about it or its parent proves nothing.
        argument = refusal.details.get("argument", "").lower()
        is_unknown = any(name.startswith(argument) for name in filled_later)
        return "" if is_unknown and refusal.code.endswith("INVALID") else refusal.wording.message
    return ""


def _with_stand_ins(proof: Proof, text: str) -> tuple[Proof, str]:
    """Replace the parameters that are filled in at run time with values that pass validation."""
    if not proof.contract.parameters:
        return proof, text
    proof, arguments = deepcopy(proof), read_arguments(text)
    for parameter in proof.contract.parameters:
        slot = arguments.get(SLOT_OF_LOCATION[parameter.location], {})
        value = slot.get(parameter.name)
        if isinstance(value, str) and has_expression(value):
            slot[parameter.name], parameter.schema_json = "1", "{}"
    return proof, json_text.write(arguments)
