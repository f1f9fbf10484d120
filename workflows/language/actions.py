"""The actions that starting a step can give: its result, or work for the engine to do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Done:
    """The step succeeded. It may take a branch, jump to a step, or assign its output."""

    output: str
    branch_key: str = ""
    jump: str = ""
    assigns: str = ""


@dataclass(frozen=True)
class Failed:
    error: str
    output: str = ""
    # Where `on_error: skip` leads.
    branch_key: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class FanOut:
    """Run one child for each item, at most `concurrency` at a time."""

    items: list[str]
    concurrency: int
    # The items are then the files that the step can see, which only the engine knows.
    over_files: bool = False
    # The role of each child, where the step names them.
    workers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Cached(FanOut):
    """A fan-out whose one child runs only if the cache has no entry for the key."""

    key: str
    seconds: int


@dataclass(frozen=True)
class CallWorkflow:
    name: str


@dataclass(frozen=True)
class CallTool:
    tool: str
    arguments: str


@dataclass(frozen=True)
class ReadPages:
    """Call a service once for each page of a list. These are the first page's arguments."""

    arguments: str


@dataclass(frozen=True)
class AskModel:
    prompt: str
    # If either is set, any other answer fails the step. The schema is JSON text.
    choices: tuple[str, ...] = ()
    schema: str = ""


@dataclass(frozen=True)
class RecordEvent:
    """Record an event on the run, and pass the input on."""

    input: str
    name: str
    payload: str | None = None


@dataclass(frozen=True)
class Delay:
    input: str
    milliseconds: int


@dataclass(frozen=True)
class Ask(ABC):
    """Wait for an answer or a signal from outside the run."""

    input: str
    milliseconds: int
    prompt: str

    def answered(self, text: str) -> Done:
        return Done(text or self.input)

    def declined(self, text: str) -> Done | Failed:
        return self.unanswered()

    @abstractmethod
    def unanswered(self) -> Done | Failed: ...


Action = (
    Done
    | Failed
    | FanOut
    | CallWorkflow
    | CallTool
    | ReadPages
    | AskModel
    | RecordEvent
    | Delay
    | Ask
)


@dataclass(frozen=True)
class AddChild:
    """Start one more child of a fan-out, and wait for it."""

    index: int
    # None passes on the output of the child that has just finished.
    input: str | None = None
    is_reducer: bool = False


@dataclass(frozen=True)
class StoreInCache:
    """Finish a fan-out with this result, and cache its output."""

    result: Done
    entry: Cached


# What a fan-out does after a child has finished. Done and Failed finish the fan-out.
Decision = Done | Failed | AddChild | StoreInCache
