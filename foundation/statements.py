"""Cached SQL for the few statements that every call or step runs.

The ORM compiles a statement each time, which adds a quarter to a read's CPU time. Columns and
conversions still come from the model, and no signal is sent. Use the ORM for everything else.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, lru_cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import BooleanField, CharField, Field, IntegerField, Model, TextField

from foundation.limits import CACHED_RECORDS

Record = TypeVar("Record", bound=Model)

# Both drivers take these fields' values as they are.
_PLAIN = (BooleanField, CharField, IntegerField, TextField)


def insert(record: Model) -> None:
    """Insert a row. An id that the database generates is not set on the record."""
    insert_all([record])


def insert_all(records: Sequence[Model], *, overwrite: bool = False) -> None:
    """Insert rows of one model, in order. `overwrite` replaces those whose primary key exists."""
    if not records:
        return
    fields, sql = _insertion(type(records[0]), overwrite)
    _write(sql, fields, [[field.pre_save(row, add=True) for field in fields] for row in records])
    for record in records:
        record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS


def update(model: type[Model], where: Mapping[str, Any], changes: Mapping[str, Any]) -> int:
    """Change the rows whose fields equal `where`, and say how many there were."""
    fields, sql = _update(model, tuple(changes), tuple(where))
    return _write(sql, fields, [[*changes.values(), *where.values()]])


def select(model: type[Record], condition: str, values: Sequence[Any]) -> list[Record]:
    """Return the rows that meet `condition`, which is literal SQL with a `%s` for each value."""
    return [_record(model, row) for row in _rows(model, condition, values)]


def select_shared(model: type[Record], condition: str, values: Sequence[Any]) -> list[Record]:
    """Like `select`, but a row that has not changed is built only once. Never change a result."""
    return [_shared_record(model, row) for row in _rows(model, condition, values)]


def _rows(model: type[Model], condition: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(f"{_selection(model)[0]} WHERE {condition}", values)
        return list(cursor.fetchall())


def _record(model: type[Record], stored: tuple[Any, ...]) -> Record:
    _, names, converters = _selection(model)
    row = list(stored)
    for position, column, convert in converters:
        row[position] = convert(row[position], column, connections[DEFAULT_DB_ALIAS])
    return model.from_db(DEFAULT_DB_ALIAS, names, row)


_shared_record: Any = lru_cache(CACHED_RECORDS)(_record)


def _write(sql: str, fields: Sequence[Field], rows: list[list[Any]]) -> int:
    connection = connections[DEFAULT_DB_ALIAS]
    for position, field in enumerate(fields):
        for row in () if isinstance(field, _PLAIN) else rows:
            row[position] = _prepared(field, row[position], connection)
    if len(rows) > 1:
        with transaction.atomic(savepoint=False), connection.cursor() as cursor:
            cursor.executemany(sql, rows)
            return len(rows)
    # On SQLite, writers queue for the write lock.
    with getattr(connection, "writing", nullcontext)(), connection.cursor() as cursor:
        cursor.execute(sql, rows[0])
        return int(cursor.rowcount)


def _prepared(field: Field, value: Any, connection: Any) -> Any:
    if value is None:
        return None
    return field.get_db_prep_save(value.pk if isinstance(value, Model) else value, connection)


@cache
def _insertion(model: type[Model], overwrite: bool) -> tuple[list[Field], str]:
    fields = [field for field in model._meta.concrete_fields if field != model._meta.auto_field]
    places = ", ".join(["%s"] * len(fields))
    sql = f'INSERT INTO "{model._meta.db_table}" ({_columns(fields)}) VALUES ({places})'
    if overwrite:
        others = (field.column for field in fields if not field.primary_key)
        changes = ", ".join(f'"{column}" = excluded."{column}"' for column in others)
        sql += f" ON CONFLICT ({_columns([model._meta.pk])}) DO UPDATE SET {changes}"
    return fields, sql


@cache
def _update(
    model: type[Model], changed: tuple[str, ...], matched: tuple[str, ...]
) -> tuple[list[Field], str]:
    changes, where = _fields(model, changed), _fields(model, matched)
    return changes + where, (
        f'UPDATE "{model._meta.db_table}" SET {_equalities(changes, ", ")} '
        f"WHERE {_equalities(where, ' AND ')}"
    )


@cache
def _selection(model: type[Model]) -> tuple[str, list[str], list[tuple[int, Any, Any]]]:
    connection = connections[DEFAULT_DB_ALIAS]
    table, fields = model._meta.db_table, model._meta.concrete_fields
    converters = [
        (position, column, convert)
        for position, column in enumerate(field.get_col(table) for field in fields)
        for convert in (
            *connection.ops.get_db_converters(column),
            *column.get_db_converters(connection),
        )
    ]
    sql = f'SELECT {_columns(fields)} FROM "{table}"'
    return sql, [field.attname for field in fields], converters


def _fields(model: type[Model], names: Sequence[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def _columns(fields: Iterable[Field]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _equalities(fields: Iterable[Field], separator: str) -> str:
    return separator.join(f'"{field.column}" = %s' for field in fields)
