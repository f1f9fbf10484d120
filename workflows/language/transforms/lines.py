"""Ops on lines, words and items."""

from workflows.language.items import SEPARATOR, Joined
from workflows.language.parameters import Parameters, array_items, separator, split, whole_number
from workflows.language.text import joined, well_formed

DEFAULT_TAKEN = 5


def how_many(parameters: Parameters, default: int | None = None) -> int | None:
    written = whole_number(parameters, "n", "count", least=0)
    return default if written is None else written


def count_lines(input: str, parameters: Parameters) -> str:
    return str(sum(map(bool, input.split("\n"))))


def count_words(input: str, parameters: Parameters) -> str:
    return str(len(input.split()))


def take(input: str, parameters: Parameters) -> str:
    return "\n".join(input.split("\n")[: how_many(parameters, DEFAULT_TAKEN)])


def take_last(input: str, parameters: Parameters) -> str:
    last_first = input.split("\n")[::-1]
    return "\n".join(reversed(last_first[: how_many(parameters, DEFAULT_TAKEN)]))


def reverse(input: str, parameters: Parameters) -> str:
    return "\n".join(reversed(input.split("\n")))


def distinct(input: str, parameters: Parameters) -> str:
    return "\n".join(dict.fromkeys(input.split("\n")))


def split_items(input: str, parameters: Parameters) -> str:
    return Joined(map(well_formed, split(input, _separator(parameters))))


def join_items(input: str, parameters: Parameters) -> str:
    items = input.items if isinstance(input, Joined) else array_items(input)
    if items is None:
        items = input.split(SEPARATOR)
    return joined(items, _separator(parameters), "the output")


def _separator(parameters: Parameters) -> str:
    return separator(parameters, "separator", "delimiter", default="\n")
