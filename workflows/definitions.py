"""A workflow together with the child workflows that it calls, as a revision stores it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from foundation.digests import digest
from foundation.refusals import Refusal
from workflows import limits, models
from workflows.language import model
from workflows.language.families import Family
from workflows.language.model import CURRENT_VERSION
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow, Problem
from workflows.language.versions import as_version
from workflows.models import Revision, Scope

INVALID = "INVALID_USER_WORKFLOW_REQUEST"
_CONTENT_RECIPES = {"v1": "aevatar.revision.v1"}


@dataclass(frozen=True)
class Definition(Family):
    yaml: str
    inline_yamls: dict[str, str]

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


def define(
    yaml: str, inline_yamls: Mapping[str, str], version: int = CURRENT_VERSION
) -> Definition:
    refuse_too_many_children(inline_yamls)
    root = as_version(_parse(yaml), version)
    by_name = {root.name: root}
    for key, text in sorted(inline_yamls.items()):
        child = as_version(_parse(text, child=key), version)
        for name in (child.name, key):
            if by_name.setdefault(name, child) != child:
                raise _invalid(f"Two different workflows are both called '{name}'.")
    definition = Definition(root, by_name, yaml, dict(inline_yamls))
    if fault := definition.fault(limits.CALL_SITES):
        raise _invalid(fault)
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


def refuse_too_many_children(inline_yamls: Mapping[str, str]) -> None:
    if len(inline_yamls) > limits.CHILD_WORKFLOWS:
        raise _invalid(f"A workflow may have at most {limits.CHILD_WORKFLOWS} children.")


def refuse_foreign_text(yaml: str, inline_yamls: Mapping[str, str]) -> None:
    """Refuse text that cannot be saved even as a draft: too large, or not a workflow."""
    refuse_too_many_children(inline_yamls)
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
