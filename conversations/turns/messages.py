"""The model's text on its way to clients. Each function runs inside `journal.changing`."""

from conversations import content, journal
from conversations.models import Turn
from conversations.turns.batching import Batch


def add(turn: Turn, batch: Batch) -> None:
    for kind, text in batch:
        if not turn.open_message:
            turn.open_message = f"{turn.pk}-{turn.sequence}"
            start = {"messageId": turn.open_message, "role": "assistant"}
            journal.emit(turn, "TEXT_MESSAGE_START", textMessageStart=start)
        delta = {"messageId": turn.open_message, "delta": text}
        if kind == "text":
            journal.emit(turn, "TEXT_MESSAGE_CONTENT", textMessageContent=delta)
        else:
            journal.emit_custom(turn, "aevatar.llm.reasoning", delta)


def keep(turn: Turn, text: str) -> None:
    """End the round. From now on its text is part of the transcript."""
    turn.rounds += 1
    content.put(content.answer(turn, turn.rounds), text)
    _close(turn, is_discarded=False)


def discard_unfinished(turn: Turn) -> None:
    """Tell clients to drop what a broken connection or a lost worker left half written."""
    _close(turn, is_discarded=True)


def _close(turn: Turn, *, is_discarded: bool) -> None:
    if turn.open_message:
        end = {"messageId": turn.open_message, "discarded": is_discarded}
        journal.emit(turn, "TEXT_MESSAGE_END", textMessageEnd=end)
        turn.open_message = ""
