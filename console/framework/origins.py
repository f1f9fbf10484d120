"""Finds the run or conversation that made a call, so that the call's pages can link to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from connected_services.callers.caller import Caller
from connected_services.models import Call
from foundation.hooks import Hook
from foundation.refusals import Refusal


@dataclass(frozen=True)
class Origin:
    link_text: str
    url: str
    # Resumes it with the person's credential. Raises a Refusal if it belongs to another caller.
    resume: Callable[[], None]


finders: Hook[[Caller, Call], Origin | None] = Hook()


def origin_of(person: Caller, call: Call | None) -> Origin | None:
    return finders.first(person, call) if call else None


def resume(origin: Origin | None) -> None:
    """Resume the origin after a decision, because its token may have expired during the wait."""
    if origin:
        with suppress(Refusal):
            origin.resume()
