"""Cached SQL for the changes that every call or step makes. See `prepared` for its queries.

Columns and conversions still come from the model, and no signal is sent. Use the ORM elsewhere.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import BooleanField, CharField, Field, IntegerField, Model, TextField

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


def update(
    model: type[Model], where: Mapping[str, Any], changes: Mapping[str, Any], counter: str = ""
) -> int:
    """Change the rows whose fields equal `where`, and say how many there were.

    `counter` names a field that is raised by one.
    """
    fields, sql = _update(model, tuple(changes), tuple(where), counter)
    return _write(sql, fields, [[*changes.values(), *where.values()]])


def save(record: Model, counter: str = "") -> None:
    """Update every field of a row that exists. The record's `counter` is then out of date."""
    fields = (f for f in record._meta.concrete_fields if not f.primary_key and f.name != counter)
    changes = {field.name: field.pre_save(record, add=False) for field in fields}
    update(type(record), {record._meta.pk.name: record.pk}, changes, counter)


def delete(model: type[Model], where: Mapping[str, Any]) -> None:
    """Delete the rows whose fields equal `where`. Nothing cascades."""
    fields = _fields(model, tuple(where))
    sql = f'DELETE FROM "{model._meta.db_table}" WHERE {_equalities(fields, " AND ")}'
    _write(sql, fields, [list(where.values())])


def _write(sql: str, fields: Sequence[Field], rows: list[list[Any]]) -> int:
    connection = connections[DEFAULT_DB_ALIAS]
    for position, field in enumerate(fields):
        if not isinstance(field, _PLAIN):
            for row in rows:
                row[position] = _for_saving(field, row[position], connection)
    if len(rows) > 1:
        with transaction.atomic(savepoint=False), connection.cursor() as cursor:
            cursor.executemany(sql, rows)
            return len(rows)
    # On SQLite, writers queue for the write lock.
    with getattr(connection, "writing", nullcontext)(), connection.cursor() as cursor:
        cursor.execute(sql, rows[0])
        return int(cursor.rowcount)


def _for_saving(field: Field, value: Any, connection: Any) -> Any:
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
    model: type[Model], changed: tuple[str, ...], matched: tuple[str, ...], counter: str
) -> tuple[list[Field], str]:
    changes, where = _fields(model, changed), _fields(model, matched)
    counting = f', "{counter}" = "{counter}" + 1' if counter else ""
    return changes + where, (
        f'UPDATE "{model._meta.db_table}" SET {_equalities(changes, ", ")}{counting} '
        f"WHERE {_equalities(where, ' AND ')}"
    )


def _fields(model: type[Model], names: Sequence[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def _columns(fields: Iterable[Field]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _equalities(fields: Iterable[Field], separator: str) -> str:
    return separator.join(f'"{field.column}" = %s' for field in fields)
