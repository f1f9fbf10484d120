"""Noticing a model that goes round in circles, as small ones do even when their calls succeed."""

from typing import Any

from conversations import content, limits, transcript
from conversations.models import Step, Turn
from conversations.tools.toolbox import Toolbox


def is_stuck(turn: Turn) -> bool:
    """Whether its latest rounds held only calls that it had made before them."""
    if turn.rounds <= limits.REPEATED_ROUNDS:
        return False
    taken, border = list(turn.steps.all()), turn.rounds - limits.REPEATED_ROUNDS
    asked = list(zip(taken, _asked(taken), strict=True))
    earlier = [call for step, call in asked if step.round <= border]
    return all(call in earlier for step, call in asked if step.round > border)


def repeats_a_write(step: Step) -> bool:
    """Whether the last round that changed anything made this very change.

    Each step has a key of its own, so the ledger would take it for a new write.
    """
    earlier = step.turn.steps.filter(round__lt=step.round).select_related("call")
    if not (writes := [each for each in earlier if each.call and each.call.has_written]):
        return False
    call, *latest = _asked([step, *(each for each in writes if each.round == writes[-1].round)])
    # With a key of the model's own, the ledger decides.
    return call in latest and not Toolbox.key_in(call[1])


def _asked(steps: list[Step]) -> list[tuple[str, Any]]:
    """Parsed, because a server may write the same arguments in another order."""
    written = content.get_all(map(content.arguments, steps))
    return [(s.tool, transcript.parse_arguments(written[content.arguments(s)])) for s in steps]
