import sqlite3
from contextlib import closing

import psycopg
import pytest

from connected_services.models import AuditEvent


def trail(owner):
    return list(AuditEvent.objects.filter(owner=owner.id).order_by("id").values())


def test_the_trail_says_who_what_and_how_it_ended_but_no_arguments(agent, person, owner, echo):
    arguments = {"path": "/private-path", "query": {"q": "private-query"}, "method": "DELETE"}
    digest = agent.write(echo, "private-body", dry_run=True, **arguments).json()["request_digest"]
    asked = agent.write(echo, "private-body", **arguments).json()
    person.decide(asked, reason="private-reason")
    agent.until(asked)

    events = trail(owner)

    assert [(event["event"], event["outcome"], event["actor"]) for event in events] == [
        ("accepted", "approval_required", ""),
        ("approved", "pending", owner.id),
        ("sending", "running", ""),
        ("ended", "success", ""),
    ]
    facts = {(event["caller"][:4], event["user_service_id"], event["digest"]) for event in events}
    assert facts == {("key:", echo.id, digest)}
    assert "private" not in repr(events)


def test_reads_refusals_and_rule_changes_are_recorded(agent, person, owner, tracker):
    agent.read(tracker)
    agent.read(tracker, "/../private-path")
    person.add_rule("deny")
    agent.write(tracker)

    events = trail(owner)

    assert [(event["event"], event["code"]) for event in events] == [
        ("ended", ""),
        ("refused", "raw_request_invalid"),
        ("policy_changed", ""),
        ("refused", "POLICY_DENIED"),
    ]
    assert events[-1]["user_service_id"] == tracker.id
    assert "private" not in repr(events)


def test_the_database_refuses_to_change_the_trail(api, sandbox, owner, tracker, stack):
    api(sandbox.key(owner, services=[tracker]), stack.url).read(tracker)
    table = AuditEvent._meta.db_table
    statements = [f"UPDATE {table} SET outcome = 'denied'", f"DELETE FROM {table}"]
    if stack.backend == "sqlite":
        database = sqlite3.connect(next(stack.data_dir.glob("*.sqlite3")), 30, isolation_level=None)
    else:
        database = psycopg.connect(stack.env["DATABASE_URL"], autocommit=True)
        statements.append(f"TRUNCATE {table}")

    with closing(database):
        for statement in statements:
            with pytest.raises(database.IntegrityError, match="append-only"):
                database.execute(statement)
