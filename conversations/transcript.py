"""Reads a turn from the vault: the prompt, and each round of the model."""

from dataclasses import dataclass
from typing import Any

from connected_services.execution import documents as call_documents
from conversations import content, limits
from conversations.models import Conversation, Step, Turn
from conversations.models.turns import StepStatus, TurnStatus
from foundation.text import parse_arguments as parse_json_arguments


@dataclass(frozen=True)
class ToolCall:
    step: Step
    # Parsed, or else the text as the model wrote it.
    arguments: Any
    # None until the step has finished.
    result: dict[str, Any] | None


@dataclass(frozen=True)
class Record:
    turn: Turn
    prompt: str
    # The text of each round, and the tools that it called.
    rounds: list[tuple[str, list[ToolCall]]]

    @property
    def calls(self) -> list[ToolCall]:
        return [call for _, calls in self.rounds for call in calls]


def read(turn: Turn) -> Record:
    steps, numbers = steps_of(turn), range(1, turn.rounds + 1)
    kept = content.get_all(
        [
            content.prompt(turn),
            *(content.answer(turn, number) for number in numbers),
            *map(content.arguments, steps),
            *map(content.result, steps),
        ]
    )
    rounds = [
        (
            kept.get(content.answer(turn, number), ""),
            [_tool_call(step, kept) for step in steps if step.round == number],
        )
        for number in numbers
    ]
    return Record(turn, kept.get(content.prompt(turn), ""), rounds)


def problem_of(turn: Turn) -> dict[str, str] | None:
    """Return the error of a turn that failed or is blocked."""
    if turn.status not in (TurnStatus.FAILED, TurnStatus.BLOCKED):
        return None
    return content.get_all([content.problem(turn)], skip_locked=True).get(content.problem(turn))


def page(conversation: Conversation, before: int | None = None) -> tuple[list[Turn], int | None]:
    """Return a page of the turns before that number, and the cursor for the page before it."""
    turns = conversation.turns.filter(number__lt=before) if before else conversation.turns.all()
    found = list(turns.reverse()[: limits.TURNS_PER_PAGE + 1])
    shown = found[: limits.TURNS_PER_PAGE][::-1]
    return shown, shown[0].number if len(found) > len(shown) else None


def steps_of(turn: Turn) -> list[Step]:
    return list(turn.steps.select_related("call__approval", "browser_action"))


def parse_arguments(written: str) -> Any:
    try:
        return parse_json_arguments(written.encode(errors="surrogatepass") or b"{}")
    except ValueError:
        return written


def _tool_call(step: Step, kept: dict[str, Any]) -> ToolCall:
    result = kept.get(content.result(step))
    # A write may have been settled since its step ended.
    if step.write and step.status != StepStatus.SKIPPED:
        result = call_documents.document(step.write)
    return ToolCall(step, parse_arguments(kept.get(content.arguments(step), "")), result)
