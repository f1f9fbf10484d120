"""What starting a step gives: its result, or the work that the engine must do to get one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Done:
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
    items: list[str]
    concurrency: int
    # The items are then the files that the step can see, which only the engine knows.
    over_files: bool = False
    # The role of each child, where the step names them.
    workers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class MapReduce(FanOut):
    # What comes before the joined results in the reducer's input.
    prefix: str


@dataclass(frozen=True, kw_only=True)
class Loop(FanOut):
    most_rounds: int
    # Whether its author chose that number, so that reaching it is no failure.
    may_stop_short: bool


@dataclass(frozen=True, kw_only=True)
class Cached(FanOut):
    """Its one child runs only if nothing is stored under the key."""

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
class AskModel:
    prompt: str


@dataclass(frozen=True)
class Mark:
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
    """Wait for something from outside the run."""

    input: str
    milliseconds: int
    prompt: str

    def answered(self, text: str) -> Done:
        return Done(text or self.input)

    def declined(self, text: str) -> Done | Failed:
        return self.unanswered()

    @abstractmethod
    def unanswered(self) -> Done | Failed: ...


Action = Done | Failed | FanOut | CallWorkflow | CallTool | AskModel | Mark | Delay | Ask
