"""Ops on lines, words and items."""

from workflows.language import limits
from workflows.language.parameters import Parameters, count, first, separator, split
from workflows.language.text import SEPARATOR, joined

DEFAULT_TAKEN = 5


def how_many(parameters: Parameters) -> int:
    return count(first(parameters, "n", "count"), default=DEFAULT_TAKEN, most=limits.TAKEN_ITEMS)


def count_lines(input: str, parameters: Parameters) -> str:
    return str(sum(map(bool, input.split("\n"))))


def count_words(input: str, parameters: Parameters) -> str:
    return str(sum(map(bool, input.split(" "))))


def take(input: str, parameters: Parameters) -> str:
    return "\n".join(input.split("\n")[: how_many(parameters)])


def take_last(input: str, parameters: Parameters) -> str:
    return "\n".join(input.split("\n")[-how_many(parameters) :])


def reverse(input: str, parameters: Parameters) -> str:
    return "\n".join(reversed(input.split("\n")))


def distinct(input: str, parameters: Parameters) -> str:
    return "\n".join(dict.fromkeys(input.split("\n")))


def split_items(input: str, parameters: Parameters) -> str:
    return joined(split(input, _separator(parameters)), SEPARATOR, "the output")


def join_items(input: str, parameters: Parameters) -> str:
    items = list(filter(None, input.split(SEPARATOR)))
    return joined(items, _separator(parameters), "the output")


def _separator(parameters: Parameters) -> str:
    return separator(parameters, "separator", "delimiter", default="\n")
