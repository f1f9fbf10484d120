"""Reads the fields of one YAML mapping, and collects problems instead of raising them."""

from collections.abc import Collection
from typing import TypeVar

from workflows.language import json_text, limits
from workflows.language.parameters import integer
from workflows.language.places import Finding, Place
from workflows.language.problems import (
    DEFINITION_INVALID,
    InvalidWorkflow,
    Problem,
    StepError,
    did_you_mean,
    one_of,
    quoted,
)
from workflows.language.reading.nodes import Node
from workflows.language.reading.syntax_errors import QUOTE_IT
from workflows.language.text import is_name

Choice = TypeVar("Choice", bound=str)


class Report:
    def __init__(self, problems: list[Problem], allows_names: bool = False) -> None:
        self.problems, self.allows_names = problems, allows_names
        self.warnings: list[Finding] = []

    def warn(self, place: Place, message: str, fix: str) -> None:
        self.warnings.append(Finding(place, message, fix, is_error=False))

    def add(self, place: Place, message: str, fix: str = "") -> None:
        self.problems.append(place.problem(DEFINITION_INVALID, message, fix))
        if len(self.problems) >= limits.PROBLEMS:
            raise InvalidWorkflow(self.problems)


class Fields:
    def __init__(self, node: Node, what: str, report: Report) -> None:
        self.node, self.what, self.report = node, what, report
        self.nodes = node.value if isinstance(node.value, dict) else {}
        self.is_malformed = not isinstance(node.value, dict | None)
        if self.is_malformed:
            fix = "Write each as name: value, on a line of its own."
            report.add(node.place, f"Expected the fields of {what}.", fix)

    def __contains__(self, name: str) -> bool:
        return self[name].value not in (None, "", [], {})

    def __getitem__(self, name: str) -> Node:
        return self.nodes.get(name) or Node(None, self.node.place)

    def places(self, prefix: str = "") -> dict[str, Place]:
        return {prefix + name: self[name].place for name in self.nodes if name in self}

    def allow(self, known: Collection[str], fixes: dict[str, str] | None = None) -> "Fields":
        for name in self.nodes:
            if name not in known:
                fix = (fixes or {}).get(name) or did_you_mean(name, known)
                message = f"Unknown field {quoted(name)} in {self.what}."
                self.report.add(self.node.key_places[name], message, fix)
        return self

    def section(self, name: str) -> "Fields":
        return Fields(self[name], name, self.report)

    def items(self, name: str) -> list[Node]:
        node = self[name]
        if not isinstance(node.value, list | None):
            self.report.add(node.place, f"{name} must be a list.", "Start each item with '- '.")
        return node.value if isinstance(node.value, list) else []

    def string(self, name: str, *, typed: bool = False) -> str:
        """Return a field as text: null is empty, and a list or mapping is compact JSON."""
        node = self[name]
        if isinstance(node.value, str | None):
            return node.value or ""
        try:
            return json_text.write(node.plain(typed=typed))
        except StepError as error:
            self.report.add(node.place, f"{quoted(name)} cannot be used: {error}.")
            return ""

    def text(self, name: str) -> str:
        node = self[name]
        if not isinstance(node.value, str | None):
            self.report.add(node.place, f"{quoted(name)} must be text.", QUOTE_IT)
        return node.value.replace("\0", "").strip() if isinstance(node.value, str) else ""

    def name(self, name: str, *, required: bool = False) -> str:
        text, node = self.text(name), self[name]
        if text and not (is_name(text) and "\0" not in str(node.value)):
            message = f"{name} must be at most {limits.NAME_CHARS} printable characters."
            self.report.add(node.place, message)
        if required and not text and isinstance(node.value, str | None) and not self.is_malformed:
            self.report.add(node.place, f"{self.what.capitalize()} has no {name}.", f"Add {name}:.")
        return text

    def integer(self, name: str, *, default: int, least: int, most: int) -> int:
        """Return a field as a whole number, clamped to the range."""
        text = self.text(name)
        number = integer(text)
        if text and number is None:
            self.report.add(self[name].place, f"{name} must be a whole number, not {quoted(text)}.")
        if number is None:
            return default
        if (used := min(max(number, least), most)) != number:
            message = f"{name} counts as {used}, not {number}."
            self.report.warn(self[name].place, message, f"Write from {least} to {most}.")
        return used

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice:
        """Return a field as one of the choices. The first is the default."""
        text = self.text(name)
        if text and text.lower() not in choices:
            message = f"{name} cannot be {quoted(text)}."
            self.report.add(self[name].place, message, one_of(text, choices))
        return next((choice for choice in choices if choice == text.lower()), choices[0])
