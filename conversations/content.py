"""A conversation's content in the vault, and the names it is stored under."""

from collections.abc import Iterable
from typing import Any

from connected_services import vault
from connected_services.kept_credentials import KeptCredential
from conversations.models import Conversation, Step, Turn
from foundation.text import compact_json, parse_json


def put(name: str, value: Any) -> None:
    vault.put(name, compact_json(value), None)


def get(name: str) -> Any:
    return get_all([name]).get(name)


def get_all(names: Iterable[str], *, skip_locked: bool = False) -> dict[str, Any]:
    found = vault.get_all(list(names), skip_locked=skip_locked)
    return {name: parse_json(stored) for name, stored in found.items()}


def drop(holder: Conversation | Turn) -> None:
    vault.drop_all(_of_turn(holder) if isinstance(holder, Turn) else f"chat:{holder.pk}:")


def title(conversation: Conversation) -> str:
    return f"chat:{conversation.pk}:title"


def prompt(turn: Turn) -> str:
    return f"{_of_turn(turn)}prompt"


def problem(turn: Turn) -> str:
    """Name the turn's error, `{code, message, nextAction}`. It may quote the model's server."""
    return f"{_of_turn(turn)}problem"


def credential(turn: Turn) -> KeptCredential:
    return KeptCredential(f"{_of_turn(turn)}credential", *turn.conversation.identity)


def answer(turn: Turn, round: int) -> str:
    return f"{_of_turn(turn)}answer:{round}"


def reasoning(turn: Turn, round: int) -> str:
    """Name the rest of the model's message, a `reasoning.Kept`. Only the model is shown it."""
    return f"{_of_turn(turn)}reasoning:{round}"


def event(turn: Turn, sequence: int) -> str:
    return f"{_of_turn(turn)}event:{sequence}"


def arguments(step: Step) -> str:
    """Name the arguments as the model wrote them, which may not be valid JSON."""
    return f"{_of_step(step)}arguments"


def preview(step: Step) -> str:
    """Name the dry run that a plan shows."""
    return f"{_of_step(step)}preview"


def result(step: Step) -> str:
    return f"{_of_step(step)}result"


def _of_turn(turn: Turn) -> str:
    return f"chat:{turn.conversation_id}:{turn.number}:"


def _of_step(step: Step) -> str:
    return f"{_of_turn(step.turn)}step:{step.round}.{step.position}:"
