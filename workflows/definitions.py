"""A workflow together with the child workflows that it calls, as a revision stores it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from foundation.digests import digest
from foundation.refusals import Refusal
from workflows import limits, models
from workflows.language import model, support
from workflows.language.call_sites import CallSite, call_site_id, call_sites, called_workflows
from workflows.language.children import steps_that_run, with_inner_steps
from workflows.language.mistakes import Checker
from workflows.language.model import CURRENT_VERSION, Step, Workflow
from workflows.language.parser import parse
from workflows.language.problems import STEP_INVALID, InvalidWorkflow, Problem, quoted
from workflows.language.steps import type_of, workflow_called_by
from workflows.language.versions import as_version
from workflows.models import Revision, Scope

INVALID = "INVALID_USER_WORKFLOW_REQUEST"
_CONTENT_RECIPES = {"v1": "aevatar.revision.v1"}


@dataclass(frozen=True)
class Definition:
    yaml: str
    inline_yamls: dict[str, str]
    root: model.Workflow
    # By every name that a `workflow_call` may use: a child's own, and the key it came under.
    by_name: dict[str, model.Workflow]

    @property
    def workflows(self) -> list[model.Workflow]:
        return list({workflow.name: workflow for workflow in self.by_name.values()}.values())

    @cached_property
    def call_sites(self) -> dict[str, CallSite]:
        return {site.id: site for workflow in self.workflows for site in call_sites(workflow)}

    @cached_property
    def checked(self) -> dict[str, tuple[list[Problem], list[Problem]]]:
        """The errors and the warnings of each workflow, by name. NyxID is not asked."""
        checker, found = Checker(), {}
        for workflow in self.workflows:
            errors, warnings = support.check(workflow, checker, workflow is not self.root)
            found[workflow.name] = support.unrunnable(workflow) + errors, warnings
        return found

    def warnings(self) -> list[dict[str, object]]:
        return [
            problem_document(warning, "" if name == self.root.name else name)
            for name, (_, warnings) in self.checked.items()
            for warning in warnings
        ]

    def content_hash(self, recipe: str = "v1") -> str:
        return self._hashes[recipe]

    def has_hash(self, content_hash: str) -> bool:
        return content_hash in self._hashes.values()

    @cached_property
    def _hashes(self) -> dict[str, str]:
        texts = {name: _as_hashed(text) for name, text in self.inline_yamls.items()}
        return {
            version: f"{version}:{digest(recipe, [_as_hashed(self.yaml), texts])}"
            for version, recipe in _CONTENT_RECIPES.items()
        }

    def missing_children(self) -> list[tuple[model.Workflow, model.Step, str]]:
        return [
            (workflow, step, name)
            for workflow in self.workflows
            for step, name in called_workflows(workflow)
            if name not in self.by_name
        ]


def define(
    yaml: str, inline_yamls: Mapping[str, str], version: int = CURRENT_VERSION
) -> Definition:
    if len(inline_yamls) > limits.CHILD_WORKFLOWS:
        raise _invalid(f"A workflow may have at most {limits.CHILD_WORKFLOWS} children.")
    root = as_version(_parse(yaml), version)
    by_name = {root.name: root}
    for key, text in sorted(inline_yamls.items()):
        child = as_version(_parse(text, child=key), version)
        for name in (child.name, key):
            if by_name.setdefault(name, child) != child:
                raise _invalid(f"Two different workflows are both called '{name}'.")
    definition = Definition(yaml, dict(inline_yamls), root, by_name)
    found = sum(len(call_sites(workflow)) for workflow in definition.workflows)
    if found > limits.CALL_SITES:
        raise _invalid(f"A workflow may have at most {limits.CALL_SITES} call sites.")
    if found > len(definition.call_sites):
        raise _invalid("Two call sites have the same id. Take the `/` out of names and step ids.")
    return definition


def define_in(scope: Scope, yaml: str, inline_yamls: Mapping[str, str]) -> Definition:
    """Parse a definition, and copy in the scope's bound workflows that it calls by name.

    Copying keeps a revision whole: rebinding a child elsewhere cannot change what it does.
    """
    definition = define(yaml, inline_yamls)
    while wanted := {name for _, _, name in definition.missing_children()}:
        bound = scope.workflows.filter(binding__revision__name__in=wanted)
        revisions = list(Revision.objects.filter(pk__in=bound.values("binding__revision")))
        if not revisions:
            break
        texts = dict(definition.inline_yamls)
        for revision in revisions:
            for name, text in {revision.name: revision.yaml, **revision.inline_yamls}.items():
                if texts.setdefault(name, text) != text:
                    raise _invalid(f"Two different workflows are both called '{name}'.")
        definition = define(yaml, texts)
    return definition


def definition_of(revision: Revision) -> Definition:
    inline_yamls = tuple(sorted(revision.inline_yamls.items()))
    return _defined(revision.yaml, inline_yamls, revision.language_version)


def store_revision(workflow: models.Workflow, definition: Definition) -> Revision:
    revision, _ = Revision.objects.get_or_create(
        workflow=workflow,
        content_hash=definition.content_hash(),
        defaults={
            "name": definition.root.name,
            "yaml": definition.yaml,
            "inline_yamls": definition.inline_yamls,
        },
    )
    return revision


def refuse_foreign_text(yaml: str, inline_yamls: Mapping[str, str]) -> None:
    """Refuse text that cannot be saved even as a draft: too large, or not a workflow."""
    if len(inline_yamls) > limits.CHILD_WORKFLOWS:
        raise _invalid(f"A workflow may have at most {limits.CHILD_WORKFLOWS} children.")
    for child, text in [("", yaml), *inline_yamls.items()]:
        try:
            parse(text)
        except InvalidWorkflow as error:
            if error.is_not_a_workflow:
                raise _unparsable(error.problems, child) from error


def problem_document(problem: Problem, workflow: str = "") -> dict[str, object]:
    """Return a problem as JSON. `workflow` names the child workflow that has it, if any."""
    return {
        "code": problem.code,
        "message": problem.message,
        "fix": problem.fix or None,
        "line": problem.line,
        "column": problem.column,
        "workflow": workflow or None,
    }


@lru_cache(maxsize=64)
def _defined(yaml: str, inline_yamls: tuple[tuple[str, str], ...], version: int) -> Definition:
    return define(yaml, dict(inline_yamls), version)


def _as_hashed(text: str) -> str:
    """Normalise the byte order mark and line endings, which differ between editors."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _parse(text: str, child: str = "") -> model.Workflow:
    try:
        return parse(text)
    except InvalidWorkflow as error:
        raise _unparsable(error.problems, child) from error


def _unparsable(problems: list[Problem], child: str) -> Refusal:
    where = f"In '{child}', " if child else ""
    documents = [problem_document(problem, child) for problem in problems]
    return _invalid(where + "; ".join(map(str, problems)), problems=documents)


def _invalid(message: str, **details: object) -> Refusal:
    refusal = Refusal(INVALID, message, "Correct the workflow and send it again.")
    refusal.details = details
    return refusal.on_pages(next_action="Correct the problems that Studio's editor marks.")


def raced_writes(
    definition: Definition, writes: Callable[[str], bool]
) -> Iterator[tuple[str, Problem]]:
    """Yield (workflow name, problem) for each race whose children would repeat a write."""
    for workflow in definition.workflows:
        for step in steps_that_run(workflow):
            children = type_of(step.type).children
            if not (children and children.fix_for_writes):
                continue
            if site := next(filter(writes, _sites_inside(definition, workflow, step)), None):
                message = (
                    f"The {step.type} {quoted(step.id)} would send {quoted(site)} more than once."
                )
                problem = step.place().problem(STEP_INVALID, message, children.fix_for_writes)
                yield workflow.name, problem


def _sites_inside(definition: Definition, workflow: Workflow, race: Step) -> Iterator[str]:
    yield call_site_id(workflow, race, is_child=True)
    names = list(filter(None, map(workflow_called_by, with_inner_steps(race))))
    reached = set()
    while names:
        if (called := definition.by_name.get(names.pop())) and called.name not in reached:
            reached.add(called.name)
            names += [name for _, name in called_workflows(called)]
    yield from (site.id for site in definition.call_sites.values() if site.workflow_name in reached)
