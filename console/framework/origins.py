"""What a call is a part of, such as a workflow's run. Any app may say, from its `admin` module."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from connected_services.callers.caller import Caller
from connected_services.models import Call
from foundation.refusals import Refusal


@dataclass(frozen=True)
class Origin:
    link_text: str
    url: str
    # Gives it the person's fresh credential. It refuses unless it already acts with theirs.
    resume: Callable[[], None]


Finder = Callable[[Caller, Call], Origin | None]
_finders: list[Finder] = []


def register(finder: Finder) -> Finder:
    _finders.append(finder)
    return finder


def origin_of(person: Caller, call: Call | None) -> Origin | None:
    return next(filter(None, (find(person, call) for find in _finders)), None) if call else None


def refresh(origin: Origin | None) -> None:
    """An answer can take longer than a token lasts, and the request that gives it has a new one."""
    if origin:
        with suppress(Refusal):
            origin.resume()
