"""Ops on lines, words and items."""

from collections.abc import Callable, Iterable, Sequence

from workflows.language import json_text
from workflows.language.items import SEPARATOR, Joined
from workflows.language.parameters import Parameters, array_items, separator, split, whole_number
from workflows.language.problems import StepError
from workflows.language.text import joined, well_formed

DEFAULT_TAKEN = 5


def how_many(parameters: Parameters, default: int | None = None) -> int | None:
    written = whole_number(parameters, "n", "count", least=0)
    return default if written is None else written


def count_lines(input: str, parameters: Parameters) -> str:
    if (elements := _elements(input)) is not None:
        return str(len(elements))
    # Separators count: Aevatar's published workflows expect 5 after a fan-out of three.
    return str(sum(map(bool, input.split("\n"))))


def count_items(input: str, parameters: Parameters) -> str:
    items = input.items if isinstance(input, Joined) else _elements(input)
    if items is None:
        raise StepError("count_items needs a JSON array, or the output of a fan-out or of split")
    return str(len(items))


def count_words(input: str, parameters: Parameters) -> str:
    return str(_word_count(input))


def take(input: str, parameters: Parameters) -> str:
    return _like(input, _parts(input)[: how_many(parameters, DEFAULT_TAKEN)])


def take_last(input: str, parameters: Parameters) -> str:
    last_first = _parts(input)[::-1]
    return _like(input, reversed(last_first[: how_many(parameters, DEFAULT_TAKEN)]))


def reverse(input: str, parameters: Parameters) -> str:
    return _like(input, reversed(_parts(input)))


def distinct(input: str, parameters: Parameters) -> str:
    return _like(input, dict.fromkeys(_parts(input)))


def split_items(input: str, parameters: Parameters) -> str:
    between = _separator(parameters)
    # Between commas, say, a blank is a field, and dropping it would shift those after it.
    keeps_blanks = "\n" not in between and between != " "
    return Joined(map(well_formed, split(input, between, keeps_blanks=keeps_blanks)))


def each_item(change: Callable[[str], str], input: str, parameters: Parameters) -> str:
    if isinstance(input, Joined):
        return Joined(each_item(change, item, parameters) for item in input.items)
    return change(input)


def join_items(input: str, parameters: Parameters) -> str:
    items = input.items if isinstance(input, Joined) else array_items(input)
    if items is None:
        items = input.split(SEPARATOR)
    return joined(items, _separator(parameters), "the output")


def _separator(parameters: Parameters) -> str:
    return separator(parameters, "separator", "delimiter", default="\n")


def _parts(input: str) -> Sequence[str]:
    """Return the items of joined text, the elements of a JSON array, or else the lines."""
    if isinstance(input, Joined):
        return input.items
    return input.split("\n") if (elements := _elements(input)) is None else elements


def _elements(input: str) -> list[str] | None:
    """Return a JSON array's elements, each as compact JSON."""
    if isinstance(input, Joined) or (elements := json_text.elements(input)) is None:
        return None
    return [json_text.write(json_text.read(each, "an item")) for each in elements]


def _like(input: str, parts: Iterable[str]) -> str:
    """Join the parts in the way that the input's were."""
    if isinstance(input, Joined):
        return Joined(parts)
    return "\n".join(parts) if json_text.elements(input) is None else f"[{','.join(parts)}]"


def _word_count(text: str) -> int:
    return sum(map(_word_count, text.items)) if isinstance(text, Joined) else len(text.split())
