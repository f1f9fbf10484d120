"""A workflow together with the children that it calls: what a revision holds and hashes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from foundation.digests import digest
from foundation.refusals import Refusal
from workflows import limits
from workflows.language import model, support
from workflows.language.call_sites import CallSite, call_sites, called_workflows
from workflows.language.mistakes import Checker
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow, Problem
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
        """By workflow: what blocks binding without NyxID being asked, and the warnings."""
        checker, found = Checker(), {}
        for workflow in self.workflows:
            faults, warnings = support.check(workflow, checker)
            found[workflow.name] = support.unrunnable(workflow) + faults, warnings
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


def define(yaml: str, inline_yamls: Mapping[str, str]) -> Definition:
    if len(inline_yamls) > limits.CHILD_WORKFLOWS:
        raise _invalid(f"A workflow may have at most {limits.CHILD_WORKFLOWS} children.")
    root = _parse(yaml)
    by_name = {root.name: root}
    for key, text in sorted(inline_yamls.items()):
        child = _parse(text, child=key)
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
    """As `define`, taking in copies of the scope's bound workflows that it calls by name.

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
    return _defined(revision.yaml, tuple(sorted(revision.inline_yamls.items())))


def refuse_foreign_text(yaml: str, inline_yamls: Mapping[str, str]) -> None:
    """Refuse what no amount of editing makes a draft: another product's export, a bomb."""
    if len(inline_yamls) > limits.CHILD_WORKFLOWS:
        raise _invalid(f"A workflow may have at most {limits.CHILD_WORKFLOWS} children.")
    for child, text in [("", yaml), *inline_yamls.items()]:
        try:
            parse(text)
        except InvalidWorkflow as error:
            if error.is_not_a_workflow:
                raise _unparsable(error.problems, child) from error


def problem_document(problem: Problem, workflow: str = "") -> dict[str, object]:
    """`workflow` names the child that has the problem, if a child does."""
    return {
        "code": problem.code,
        "message": problem.message,
        "fix": problem.fix or None,
        "line": problem.line,
        "column": problem.column,
        "workflow": workflow or None,
    }


@lru_cache(maxsize=64)
def _defined(yaml: str, inline_yamls: tuple[tuple[str, str], ...]) -> Definition:
    return define(yaml, dict(inline_yamls))


def _as_hashed(text: str) -> str:
    """A browser, or an editor on Windows, saves the same workflow with other line ends."""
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
    return refusal
