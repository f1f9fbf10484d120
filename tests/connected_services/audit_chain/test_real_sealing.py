"""The scheduler's own sealing, on each database."""

import json

import pytest

from connected_services.models import AuditEvent, AuditSeal
from tests.support.databases import connect
from tests.support.waiting import wait_until

SEALS = AuditSeal._meta.db_table
INSERT = f"""
    INSERT INTO {AuditEvent._meta.db_table} (created_at, event, owner, caller, actor, target,
        user_service_id, service_slug, method, digest, outcome, effect, code)
    VALUES (CURRENT_TIMESTAMP, 'noted', '', '', '', '', '', '', '', '', '', '', '') RETURNING id
"""


def add_row(database):
    return database.execute(INSERT).fetchall()[0][0]


def times_sealed(database, row_id):
    seals = database.execute(f"SELECT line FROM {SEALS} WHERE highest_id >= {row_id}").fetchall()
    return sum(entry[0] == row_id for (line,) in seals for entry in json.loads(line)["rows"])


def test_the_scheduler_seals_each_row_once_and_for_good(stack):
    with connect(stack) as quick, connect(stack) as slow:
        # SQLite has one writer at a time, so only on PostgreSQL can a row be overtaken.
        if stack.backend == "postgresql":
            slow.execute("BEGIN")
        earlier, later = add_row(slow), add_row(quick)
        wait_until(lambda: times_sealed(quick, later))
        slow.commit()
        wait_until(lambda: times_sealed(quick, earlier))

        assert (times_sealed(quick, earlier), times_sealed(quick, later)) == (1, 1)
        for statement in (f"UPDATE {SEALS} SET line = ''", f"DELETE FROM {SEALS}"):
            with pytest.raises(quick.IntegrityError, match="append-only"):
                quick.execute(statement)
