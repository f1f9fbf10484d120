"""Querysets that are compiled once, for the queries that every call or step runs.

The ORM builds and compiles a query each time, which takes several times as long as running it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import (
    Expression,
    Field,
    QuerySet,
)
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

from foundation.limits import CACHED_RECORDS

Row = TypeVar("Row")


class prepared(Generic[Row]):
    """Decorate a function that builds a queryset, so that it is built and compiled only once.

    Calling the result runs the query, and returns a list of models, or of `values_list` tuples.
    The function is given placeholders, so it can only pass its arguments on to lookups on
    fields, outside any subquery. None matches nothing.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._build = build
        self._shared_row = lru_cache(CACHED_RECORDS)(self._row)

    def __call__(self, *values: Any) -> list[Row]:
        return list(map(self._row, self._fetch(values)))

    def first(self, *values: Any) -> Row | None:
        return next(map(self._row, self._fetch(values)), None)

    def shared(self, *values: Any) -> list[Row]:
        """Run the query, but build a row that has not changed only once. Never change a result."""
        return list(map(self._shared_row, self._fetch(values)))

    @cached_property
    def _query(self) -> "_CompiledQuery":
        placeholders = map(_Placeholder, range(self._build.__code__.co_argcount))
        return _CompiledQuery(self._build(*placeholders))

    def _fetch(self, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        connection = connections[DEFAULT_DB_ALIAS]
        parameters = [
            each.filled(values, connection) if isinstance(each, _Placeholder) else each
            for each in self._query.parameters
        ]
        with connection.cursor() as cursor:
            cursor.execute(self._query.sql, parameters)
            return list(cursor.fetchall())

    def _row(self, stored: tuple[Any, ...]) -> Row:
        row: Row = self._query.row(stored)
        return row


class _Placeholder(Expression):
    compared_with: Field

    def __init__(self, position: int) -> None:
        super().__init__(Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    def filled(self, values: Sequence[Any], connection: Any) -> Any:
        return self.compared_with.get_db_prep_value(values[self.position], connection)


class _CompiledQuery:
    """A queryset's SQL, and what Django's own iterators work out to turn its rows into objects."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        for lookup in queryset.query.where.leaves():  # type: ignore[attr-defined]
            for value in lookup.flatten():
                if isinstance(value, _Placeholder):
                    value.compared_with = lookup.lhs.output_field
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        self._converters = [
            (position, convert, column)
            for position, (converters, column) in compiler.get_converters(columns).items()
            for convert in converters
        ]
        self._model = None if queryset.query.values_select else queryset.model
        if self._model:
            self._names = [columns[n].target.attname for n in compiler.klass_info["select_fields"]]
            self._related = get_related_populators(
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )

    def row(self, stored: tuple[Any, ...]) -> Any:
        values, connection = list(stored), connections[DEFAULT_DB_ALIAS]
        for position, convert, column in self._converters:
            values[position] = convert(values[position], column, connection)
        if self._model is None:
            return tuple(values)
        record = self._model.from_db(DEFAULT_DB_ALIAS, self._names, values[: len(self._names)])
        for related in self._related:
            related.populate(values, record)
        return record
