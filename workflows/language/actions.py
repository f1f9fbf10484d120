"""What starting a step gives: its result, or the work that the engine must do to get one."""

from dataclasses import dataclass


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


@dataclass(frozen=True)
class FanOut:
    items: list[str]
    concurrency: int


@dataclass(frozen=True)
class CallWorkflow:
    name: str


@dataclass(frozen=True)
class CallTool:
    tool: str
    arguments: str


Action = Done | Failed | FanOut | CallWorkflow | CallTool
