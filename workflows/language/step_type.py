"""The record that describes a step type. `steps/` has one file, with one record, for each type."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

from workflows.language.actions import Action, Decision, Done, Failed, RecordEvent
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, first
from workflows.language.places import Finding, Place
from workflows.language.text import is_static
from workflows.language.variables import Variables

# Takes the step, its expanded parameters and its input. A StepError fails the step.
Start = Callable[[Step, Parameters, str], Action]
# Finds mistakes before a run. A StepError is reported as one, and ends that check.
Check = Callable[[Workflow, Step], Iterable[Finding]]


class Unsupported(NamedTuple):
    """A feature that parses but cannot run here."""

    place: Place
    feature: str
    fix: str


class Repetition(IntEnum):
    """How often one run can reach a step, in ascending order."""

    ONCE = 0
    SEVERAL_CALLERS = 1
    EACH_WORKER = 2
    EACH_PAGE = 3
    EACH_ITEM = 4
    LOOP = 5

    @property
    def words(self) -> str:
        return (
            "Once in a run",
            "Once for each step that calls its workflow",
            "Several times, side by side",
            "Once for each page of a list",
            "Once for each item of a list",
            "Again and again, in a loop",
        )[self]


@dataclass(frozen=True)
class Child:
    """A child that is about to start."""

    index: int
    role: str
    parent_action: Callable[[], Action]


class FanOutState(Protocol):
    """A read-only view of a fan-out, just after one of its children has finished."""

    child_index: int
    child_succeeded: bool
    child_is_instant: bool
    child_is_reducer: bool

    def step(self) -> Step:
        """Return the fan-out step."""

    def action(self) -> Action:
        """Return the action that the fan-out's `start` gave."""

    def outer_variables(self) -> Variables | None:
        """Return the variables that its children see besides their own."""

    def child_result(self) -> Done | Failed:
        """Return the result of the child that has just finished."""

    def successes(self, limit: int) -> list[Done]:
        """Return the results of the first `limit` children that have succeeded, by index."""

    def joined(self) -> Done | Failed:
        """Return all outputs joined by index, as a failure if any child failed. For `after_all`."""

    def has_reducer(self) -> bool:
        """Return whether the step has a reducer."""


@dataclass(frozen=True)
class Reducer:
    """The parameters that define a second kind of child, which `AddChild` can start."""

    type_parameters: tuple[str, ...]
    role_parameters: tuple[str, ...]
    default_type: str = "llm_call"


@dataclass(frozen=True, kw_only=True)
class Children:
    """How a fan-out defines its children, and what it does when they finish."""

    # A run shows a child as <step id>_<label>_<index>. Lower-case letters only.
    label: str
    repetition: Repetition
    type_parameters: tuple[str, ...] = ("sub_step_type",)
    default_type: str = "llm_call"
    role_parameters: tuple[str, ...] = ("sub_target_role", "sub_role")
    # Whether sub_param_<name> becomes the child's parameter <name>.
    get_parameters: bool = True
    reducer: Reducer | None = None

    # The variables that a child has besides `input` and `output`, and their values.
    variable_names: tuple[str, ...] = ()
    variables: Callable[[Child], Mapping[str, str]] = lambda child: {}
    # Whether each child has an item of a list, which it reads as `item`.
    has_items: bool = False
    # Whether the children's outputs can be read as `steps.<id>.results`.
    has_results: bool = True
    # If this gives a fix, the step's children may read only their own names.
    fix_for_outer_names: Callable[[Step], str] = lambda step: ""
    # Whether a child whose item is a file reference sees only that file.
    may_own_files: bool = False

    # For the checks: the roles that the step gives its children, and by parameter the step's own
    # texts that are expanded with a child's variables.
    roles: Callable[[Step], list[str]] = lambda step: []
    expressions: Callable[[Step], Mapping[str, str]] = lambda step: {}
    # If set, children that write block binding, and this is the suggested fix.
    fix_for_writes: str = ""

    # Called when a child finishes. None waits for the other children; a result cancels them.
    # Without it, pure children are evaluated all at once.
    after_child: Callable[[FanOutState], Decision | None] | None = None
    # Called if `after_child` gave None and no child is left to wait for.
    after_all: Callable[[FanOutState], Decision] = lambda state: state.joined()


@dataclass(frozen=True)
class StepType:
    """A step type's names, parameters, behaviour, children and checks."""

    name: str
    aliases: tuple[str, ...] = ()
    # By alias, the default parameters of a step whose type is written that way.
    alias_parameters: Mapping[str, Parameters] = field(default_factory=dict)

    # Every parameter that it accepts. Any other gets a warning.
    parameters: tuple[str, ...] = ()
    # For editors: the words that a parameter takes, where they are few.
    choices: Mapping[str, Collection[str]] = field(default_factory=dict)
    # Those that are not expanded when the step starts.
    deferred_parameters: tuple[str, ...] = ()
    # Those that hold JSON, in which an expanded value stays one JSON value.
    json_parameters: tuple[str, ...] = ()
    # Those that hold JMESPath, in which an expanded value becomes a literal.
    jmespath_parameters: Callable[[Step], tuple[str, ...]] = lambda step: ()
    # Those that name the tool, workflow or signal that its action is about.
    target_parameters: tuple[str, ...] = ()
    # The variable that it sets when no parameter names one.
    default_variable: str = ""

    # None for a type that parses but cannot run here.
    start: Start | None = None
    # The class of the action that `start` gives, unless it fails.
    action: type[Action] = Failed
    children: Children | None = None
    # Whether it uses its input, other than in an expression or to pass it on.
    reads_input: Callable[[Step], bool] = lambda step: False

    # A type with required branches always takes a branch, and never falls through to `next`.
    required_branches: tuple[str, ...] = ()
    # By key, the branches that its branch.<key> parameters add.
    parameter_branches: Callable[[Step], Mapping[str, str]] = lambda step: {}
    # The step that it may jump to, as written.
    jump_target: Callable[[Step], str] = lambda step: ""

    # Errors that make the YAML invalid.
    validate: Callable[[Step], Iterable[Finding]] = lambda step: ()
    # Features that block binding because they cannot run here.
    unsupported: Callable[[Step], Iterable[Unsupported]] = lambda step: ()
    # Mistakes that block binding, and warnings.
    checks: tuple[Check, ...] = ()

    @property
    def is_instant(self) -> bool:
        """Whether starting a step of this type also finishes it."""
        return self.action in (Done, RecordEvent)

    def target(self, step: Step) -> str:
        return first(step.parameters, *self.target_parameters)


def dry_run(start: Start) -> Check:
    """Make a check that starts the step with its fixed parameters and a blank input."""

    def check(workflow: Workflow, step: Step) -> Iterable[Finding]:
        start(step, {name: text for name, text in step.parameters.items() if is_static(text)}, "")
        return ()

    return check
