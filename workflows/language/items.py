"""Text that was joined from a list, and still knows its items."""

from collections.abc import Iterable
from typing import Self

from workflows.language.text import joined

SEPARATOR = "\n---\n"


class Joined(str):
    """Items joined by `SEPARATOR`.

    Cutting the text again could not tell a blank item from none, or an item that contains the
    separator from two. Like Django's `SafeString`, it becomes a plain string once it is changed.
    """

    items: tuple[str, ...]

    def __new__(cls, items: Iterable[str]) -> Self:
        kept = tuple(items)
        text = super().__new__(cls, joined(kept, SEPARATOR, "the output"))
        text.items = kept
        return text


def is_same_value(one: str, other: str | None) -> bool:
    """Return whether two values have the same text and, if they were joined, the same items."""
    if isinstance(one, Joined) and isinstance(other, Joined):
        return len(one.items) == len(other.items) and all(
            map(is_same_value, one.items, other.items)
        )
    return one == other and type(one) is type(other)
