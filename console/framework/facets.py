"""Searching and filtering a list by the words that its rows show.

The database does not know how a state or an agent is worded. So a facet words each distinct value
in the list's window, and then asks the database for the rows whose values had the right words.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Expression, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce, Concat
from django.db.models.lookups import In
from django.http import QueryDict
from django.utils.functional import cached_property

from connected_services.callers.names import name_of

# Joins with the unit separator, which no label or id holds.
_JOINER = " || '\x1f' || "
# For `search_fields`, so that a quoted phrase can span the method and the path.
REQUEST_LINE = Concat("method", Value(" "), "path", output_field=TextField())


@dataclass(frozen=True)
class Facet:
    """Something that a row says in words that no column holds."""

    # Its parameter in the address, and its key in each listed row's `shown`.
    name: str
    # The columns or annotations that `words` and `value` read.
    fields: tuple[str, ...]
    words: Callable[[Any], str]
    # The label of its filter. Without one it is only searched.
    title: str = ""
    # What the address says for a row, where that is not its words.
    value: Callable[[Any], str] | None = None
    # The rows that have it.
    among: Q = field(default_factory=Q)

    @property
    def key(self) -> Expression:
        """Return an expression that is equal for the rows whose `fields` are."""
        fields = ("id",) if "id" in self.fields else self.fields
        parts = (Coalesce(Cast(name, TextField()), Value("", TextField())) for name in fields)
        # `Concat` nests its arguments in pairs, and eight columns overflow SQLite's parser.
        return Func(
            *parts, template="(%(expressions)s)", arg_joiner=_JOINER, output_field=TextField()
        )


def agent_facet(owner: str = "owner") -> Facet:
    """Return the facet of a row's `caller`. `owner` is the column that says whose that is."""
    return Facet(
        "agent",
        (owner, "caller"),
        lambda row: name_of(getattr(row, owner), row.caller or ""),
        "Agent",
        lambda row: row.caller,
    )


@dataclass(frozen=True)
class Choice:
    key: str
    value: str
    words: str


class FacetValues:
    """The values that one facet takes in a window."""

    def __init__(self, facet: Facet, rows: QuerySet, query: QueryDict) -> None:
        self.facet, self._rows = facet, rows
        self.chosen = query.get(facet.name, "") if facet.title else ""

    @cached_property
    def _choices(self) -> list[Choice]:
        facet, choices = self.facet, []
        rows = self._rows.filter(facet.among).order_by()
        for key, *values in rows.values_list(facet.key, *facet.fields).distinct():
            row = rows.model()
            vars(row).update(zip(facet.fields, values, strict=True))
            if words := facet.words(row):
                choices.append(Choice(key, facet.value(row) if facet.value else words, words))
        return choices

    @property
    def options(self) -> list[tuple[str, str]]:
        """Return each value with its words. The chosen one stays, even if no row has it."""
        options = {self.chosen: self.chosen} if self.chosen else {}
        options |= {choice.value: choice.words for choice in self._choices}
        return sorted(options.items(), key=lambda option: option[1].casefold())

    def word(self, listed: Iterable[Any]) -> None:
        """Put the facet's words in each row's `shown`, for the list's columns."""
        # Wording may take a query, and most rows repeat another's values.
        known: dict[str, str] = {}
        for row in listed:
            values = repr([getattr(row, name) for name in self.facet.fields])
            if values not in known:
                known[values] = self.facet.words(row)
            vars(row).setdefault("shown", {})[self.facet.name] = known[values]

    def is_chosen(self) -> Q:
        return self._where(lambda choice: choice.value == self.chosen)

    def says(self, term: str) -> Q:
        return self._where(lambda choice: term.casefold() in choice.words.casefold())

    def _where(self, fits: Callable[[Choice], bool]) -> Q:
        return Q(In(self.facet.key, [choice.key for choice in self._choices if fits(choice)]))
