"""A parsed workflow and its steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from workflows.language import limits
from workflows.language.actions import Done
from workflows.language.places import Finding, Place
from workflows.language.selectors import Selector

DEFAULT_BRANCH = "_default"
BRANCH_PREFIX = "branch."
CHILD_PREFIX = "sub_param_"
DEFAULT_ROLE = "assistant"
# Of the language. See `versions`.
FIRST_VERSION, CURRENT_VERSION = 1, 2
Strategy = Literal["fail", "skip", "fallback"]


@dataclass(frozen=True)
class Retry:
    max_attempts: int = 1
    backoff: str = "fixed"
    delay_ms: int = 1000

    def delay_seconds(self, failed_attempts: int) -> float:
        doublings = failed_attempts - 1 if self.backoff == "exponential" else 0
        return min(self.delay_ms * 2.0**doublings, limits.RETRY_DELAY_MS) / 1000


@dataclass(frozen=True)
class Paginate:
    items: str
    parameter: str
    # Blank if the parameter counts pages.
    next: str = ""
    max_pages: int = limits.DEFAULT_PAGES


@dataclass(frozen=True)
class OnError:
    strategy: Strategy = "fail"
    default_output: str | None = None
    fallback_step: str | None = None


@dataclass(frozen=True)
class Role:
    id: str
    name: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    places: Mapping[str, Place] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class Step:
    id: str
    type: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    next: str | None = None
    branches: Mapping[str, str] = field(default_factory=dict)
    selector: Selector | None = None
    selector_error: str = ""
    retry: Retry = Retry()
    paginate: Paginate | None = None
    on_error: OnError = OnError()
    timeout_ms: int | None = None
    display_name: str = ""
    role: str = ""
    line: int = 1
    column: int = 1
    children: tuple["Step", ...] = ()
    # Set if a step of that type made this one from its sub_param_* parameters.
    parent_type: str = ""
    # The JSON parameters that are written as a YAML mapping, whose values have JSON types.
    mappings: frozenset[str] = frozenset()
    # Of each field that has a value, by a path such as "next" or "parameters.tool".
    places: Mapping[str, Place] = field(default_factory=dict, repr=False, compare=False)

    def place(self, *paths: str) -> Place:
        """Return the position of the first of these fields that is written, or else of the step."""
        written = (self.places[path] for path in paths if path in self.places)
        return next(written, Place(self.line, self.column))

    @property
    def is_child(self) -> bool:
        return bool(self.parent_type)


@dataclass(frozen=True)
class Workflow:
    name: str
    description: str
    roles: tuple[Role, ...]
    steps: tuple[Step, ...]
    when_to_use: str = ""
    failure_action: str = ""
    version: int = CURRENT_VERSION
    # About what is written but was not read as it stands.
    warnings: tuple[Finding, ...] = field(default=(), repr=False, compare=False)
    places: Mapping[str, Place] = field(default_factory=dict, repr=False, compare=False)

    @property
    def first(self) -> Step:
        return self.steps[0]

    def step(self, id: str) -> Step:
        return self.steps_by_id[id]

    def role(self, id: str) -> Role | None:
        """Return the role with this id. The default role exists without being declared."""
        roles = (*self.roles, Role(DEFAULT_ROLE))
        return next((role for role in roles if role.id == (id or DEFAULT_ROLE)), None)

    def after(self, step: Step, done: Done) -> Step | None:
        """Return the step that follows a success, or None when the run is complete."""
        branch = done.branch_key and (
            step.branches.get(done.branch_key) or step.branches.get(DEFAULT_BRANCH)
        )
        target = done.jump or branch or self.default_next(step)
        return self.step(target) if target else None

    @cached_property
    def steps_by_id(self) -> Mapping[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def _following(self) -> Mapping[str, str]:
        return {step.id: following.id for step, following in pairwise(self.steps)}

    def default_next(self, step: Step) -> str:
        return step.next or self._following.get(step.id, "")
