"""How often one run can reach a call site, counting the workflows that call its own."""

from collections import defaultdict

from workflows.definitions import Definition
from workflows.language import model
from workflows.language.call_sites import CallSite, called_workflows
from workflows.language.children import children_of
from workflows.language.paths import edges, may_jump_anywhere
from workflows.language.step_type import Repetition


class Repetitions:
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
        return max(own, self._workflow(workflow_name))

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
