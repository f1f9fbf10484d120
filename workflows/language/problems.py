"""The language's error codes and exceptions, and helpers for wording their messages."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from workflows.language import limits

# Not a workflow at all, so not kept even as a draft
ROOT_FIELD_UNSUPPORTED = "WORKFLOW_ROOT_FIELD_UNSUPPORTED"
YAML_TOO_LARGE = "WORKFLOW_YAML_TOO_LARGE"
# Does not parse
YAML_INVALID = "WORKFLOW_YAML_INVALID"
DEFINITION_INVALID = "WORKFLOW_DEFINITION_INVALID"
# Parses, but cannot be bound
SELECTION_REQUIRED = "NYXID_OPERATION_SELECTION_REQUIRED"
ARGUMENT_INVALID = "NYXID_OPERATION_ARGUMENT_INVALID"
MIGRATION_REQUIRED = "NYXID_OPERATION_AUTHORING_MIGRATION_REQUIRED"
STEP_UNSUPPORTED = "WORKFLOW_STEP_UNSUPPORTED"
STEP_INVALID = "WORKFLOW_STEP_INVALID"
# Runs, but probably not as meant
LIKELY_MISTAKE = "WORKFLOW_LIKELY_MISTAKE"


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    line: int
    column: int
    fix: str = ""

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message} {self.fix}".rstrip()


class InvalidWorkflow(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(islice(problems, limits.PROBLEMS), key=lambda p: (p.line, p.column))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    @property
    def is_not_a_workflow(self) -> bool:
        return any(p.code in (ROOT_FIELD_UNSUPPORTED, YAML_TOO_LARGE) for p in self.problems)


class StepError(Exception):
    """Fails the step that is being started, with this message."""


class ParameterError(StepError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name} {problem}")
        self.name = name


def quoted(text: str) -> str:
    """Quote untrusted text for a message: short, on one line, with invisible characters escaped."""
    start = text[: limits.QUOTED_CHARS]
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in start)
    return f"'{shown}'" if start == text else f"'{shown}...'"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    if len(word) > limits.SUGGESTION_CHARS:
        return ""
    candidates = {name.lower(): name for name in islice(known, limits.SUGGESTION_CANDIDATES)}
    matches = get_close_matches(word.lower(), candidates, n=1, cutoff=0.7)
    return f"Did you mean {quoted(candidates[matches[0]])}?" if matches else ""


def one_of(word: str, known: Iterable[str]) -> str:
    """Suggest the nearest choice, or else list all of them."""
    choices = list(known)
    return did_you_mean(word, choices) or f"Use one of: {', '.join(choices)}."
