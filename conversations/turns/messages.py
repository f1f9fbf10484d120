"""The model's text on its way to clients. Each change runs inside `journal.changing`."""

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


def unfinished(turn: Turn) -> str:
    """What clients have been sent of the message that the model is writing."""
    if not turn.open_message:
        return ""
    numbers = range(int(turn.open_message.rpartition("-")[2]) + 1, turn.sequence + 1)
    events = content.get_all(content.event(turn, number) for number in numbers).values()
    in_order = sorted(events, key=lambda event: event["sequence"])
    return "".join(e["textMessageContent"]["delta"] for e in in_order if "textMessageContent" in e)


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
