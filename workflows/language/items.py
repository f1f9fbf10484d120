"""Text that was joined from a list, and still knows its items."""

from collections.abc import Iterable
from typing import Self

from workflows.language import json_text
from workflows.language.text import bounded, joined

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


class Element(str):
    """An item of a JSON array, which knows whether it is JSON or a string without its quotes."""

    is_json: bool

    def __new__(cls, json_value: str) -> Self:
        text = super().__new__(cls, json_text.as_plain(json_value))
        text.is_json = not json_value.startswith('"')
        return text


def is_json_element(item: str) -> bool | None:
    """Return whether an item of a JSON array is JSON and no string, or None for any other item."""
    return item.is_json if isinstance(item, Element) else None


def as_json(text: str) -> str:
    """Return an output as JSON: an object or an array as it is, and any other text as a string."""
    if isinstance(text, Joined):
        return as_array(text.items)
    return text.strip() if json_text.is_container(text) else json_text.quote(text)


def as_array(outputs: Iterable[str]) -> str:
    return bounded(f"[{joined(list(map(as_json, outputs)), ',', 'the array')}]", "the array")
