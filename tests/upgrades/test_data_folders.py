"""Today's code opens a data folder of each format version, and carries on with its work.

`make_data_folder.py` made the folders. None is made again: a later version gets its own.
"""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from connected_services.audit_chain import files
from connected_services.audit_chain.verification import verify
from tests.support.chat import MODEL, Chat, in_order, says
from tests.support.client import Api, outcome, refusal
from tests.support.commands import run_together
from tests.support.sandbox import Sandbox
from tests.support.stack import Stack
from tests.support.studio import Member, Run, ending, ok, titles

# These cannot be changed, and their times are signed.
AUDIT, SEALS = "connected_services_auditevent", "connected_services_auditseal"
LEDGER = "connected_services_call"
# Long enough for the write that was in flight to count as lost.
DOWNTIME = timedelta(minutes=2)
NOT_KEPT = {
    # A place in the queue under NyxID's rate limit, which lasted seconds and was nobody's data.
    (LEDGER, "turn_at"),
    ("workflows_steprun", "turn_at"),
    # These move to the vault, which `test_messages.py` checks.
    (LEDGER, "error_message"),
    ("conversations_turn", "problem"),
    # Attempts are now counted for each channel, so an unsent notification starts again at none.
    ("approvals_approval", "notify_attempts"),
    ("workflows_notice", "attempts"),
}
# The overview's totals, which are counted again from the audit trail.
RECOUNTED = ("connected_services_tally", "connected_services_tallymark")
APPLIED = ("success", "applied")


def connect(folder):
    return closing(sqlite3.connect(folder / "aevatar.sqlite3", 30, isolation_level=None))


def columns_of(database):
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    columns = "SELECT name, lower(type) FROM pragma_table_info(?)"
    return {
        table: dict(database.execute(columns, [table]))
        for (table,) in database.execute(tables).fetchall()
    }


def still_kept(columns):
    return {
        table: [name for name in names if (table, name) not in NOT_KEPT]
        for table, names in columns.items()
        if table not in ("connected_services_pace", *RECOUNTED)
    }


def rows_of(database, columns):
    quoted = {table: ", ".join(f'"{name}"' for name in names) for table, names in columns.items()}
    return {
        table: set(database.execute(f"SELECT {quoted[table]} FROM {table}")) for table in columns
    }


def make_recent(database, made_at):
    """Move every time forward, as if the old version had only just been stopped."""
    age = datetime.now(UTC) - datetime.fromisoformat(made_at) - DOWNTIME
    database.create_function("later", 1, lambda t: t and str(datetime.fromisoformat(t) + age))
    database.execute("BEGIN")
    for table, columns in columns_of(database).items():
        for name, kind in columns.items():
            if kind == "datetime" and table not in (AUDIT, SEALS):
                database.execute(f'UPDATE {table} SET "{name}" = later("{name}")')
    database.execute("COMMIT")


@pytest.fixture(scope="module", params=["version_1", "version_2"])
def upgraded(request, tmp_path_factory):
    folder, stem = tmp_path_factory.mktemp(request.param), Path(__file__).with_name(request.param)
    made = json.loads(stem.with_suffix(".json").read_text())
    with tarfile.open(stem.with_suffix(".tar.gz")) as archive:
        archive.extractall(folder / "old", filter="data")
    with connect(folder / "old") as database:
        make_recent(database, made["made_at"])
    shutil.copytree(folder / "old", folder / "data")
    (folder / "state").mkdir()
    (folder / "state/seed").write_bytes(bytes.fromhex(made["sandbox_seed"]))

    env = {"AEVATAR_LLM_MODEL": MODEL}
    with Sandbox.start(folder) as sandbox, Stack(folder / "data", sandbox.url, env=env) as stack:
        token = sandbox.token(sandbox.demo_user())
        with Api(sandbox.demo_key(), stack.url) as agent, Api(token, stack.url) as person:
            yield SimpleNamespace(
                folder=folder,
                made=made,
                calls={name: {"call_id": call_id} for name, call_id in made["calls"].items()},
                owner=sandbox.demo_user(),
                stack=stack,
                agent=agent,
                person=person,
                tracker=sandbox.demo_service("tracker"),
                notes=sandbox.demo_service("notes"),
                answers={path: ok(person.get(path)) for path in made["answers"]},
            )


def differences(old, new, path=""):
    """Where an answer has lost or changed something. It may gain fields, and its times moved."""
    match old, new:
        case dict(), dict():
            pairs = [(name, old[name], new.get(name, ...)) for name in old]
        case list(), list() if len(old) == len(new):
            pairs = zip(range(len(old)), old, new, strict=True)
        case str(), str() if is_time(old) or (old.startswith("/") and new.endswith(old)):
            return []
        case _:
            return [] if old == new else [(path, old, new)]
    return [found for name, *pair in pairs for found in differences(*pair, f"{path} {name}")]


def is_time(text):
    return text[:2] == "20" and text[10:11] == "T"


def member(upgraded, name):
    return Member(upgraded.person, upgraded.made["members"][name], {})


def times_sent(upgraded, title):
    return titles(upgraded.tracker).count(title)


def test_the_api_answers_as_the_old_version_did(upgraded):
    assert differences(upgraded.made["answers"], upgraded.answers) == []


def test_a_services_message_has_left_the_plain_column(upgraded):
    quoting = f"SELECT error_message FROM {LEDGER} WHERE error_message_untrusted"
    with connect(upgraded.folder / "old") as old, connect(upgraded.folder / "data") as new:
        assert old.execute(quoting).fetchall() == [("Not now",)]
        assert new.execute(f"{quoting} AND service_refused").fetchall() == [("",)]
    assert upgraded.agent.call(upgraded.calls["failed"])["error_message"] == "Not now"


def test_a_backup_from_before_the_upgrade_restores_every_row(upgraded):
    old, restored = (Stack(upgraded.folder / name, None) for name in ("old", "restored"))
    with connect(old.data_dir) as database:
        columns = columns_of(database)
        kept = still_kept(columns)
        before = rows_of(database, kept)
    restored.data_dir.mkdir()

    old.manage("backup", upgraded.folder / "backup")
    restored.manage("restore", upgraded.folder / "backup", "--nothing-since")

    with connect(old.data_dir) as database:
        assert columns_of(database) == columns, "A backup migrates nothing."
    with connect(restored.data_dir) as database:
        after = rows_of(database, kept)
    assert {table: lost for table, rows in before.items() if (lost := rows - after[table])} == {}
    assert len(before["connected_services_vaultentry"]) > 10


def test_calls_carry_on_and_none_is_sent_twice(upgraded):
    agent, tracker = upgraded.agent, upgraded.tracker

    ok(upgraded.person.decide(agent.call(upgraded.calls["waiting"])))
    ok(agent.act(upgraded.calls["failed"], "retry"))
    replayed = agent.write(tracker, "Applied", idempotency_key="one").json()

    for name in ("queued", "waiting", "failed"):
        assert outcome(agent.until(upgraded.calls[name])) == APPLIED
        assert times_sent(upgraded, name.title()) == 1
    assert outcome(agent.until(upgraded.calls["running"])) == ("uncertain", "may_have_changed")
    assert replayed["call_id"] == upgraded.made["calls"]["applied"]
    repeated = agent.write(upgraded.notes, "Unclear", "/notes")
    assert refusal(repeated) == (409, "DUPLICATE_OF_UNRESOLVED_CALL")
    assert upgraded.notes.proxy_requests() == []
    assert not {"Applied", "Read back", "Denied", "Cancelled"} & set(titles(tracker))


def test_rules_and_profiles_still_apply(upgraded):
    agent, tracker = upgraded.agent, upgraded.tracker

    assert refusal(agent.read(tracker, "/secrets/1")) == (403, "POLICY_DENIED")
    assert agent.write(tracker, path="/search").json()["kind"].endswith("read_projection")


def test_the_paused_run_keeps_its_file_and_finishes(upgraded):
    run = Run(upgraded.person, upgraded.made["members"]["paused"], upgraded.made["runs"]["paused"])
    listing = f"/api/workflow/observatory/runs/{run.id}/files"
    (file,) = ok(upgraded.person.get(listing))["files"]

    ok(run.answer(*run.paused_steps()))

    assert (ending(run.until())[0], times_sent(upgraded, "Paused")) == ("completed", 1)
    assert upgraded.person.get(f"{listing}/{file['file_id']}").content == b"Kept in a file"


def test_grants_hold_revocations_hold_and_the_schedule_fires(upgraded):
    person = upgraded.person
    assert (
        member(upgraded, "revoked").invoke().json()["code"]
        == "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED"
    )

    names = [agent["name"] for agent in ok(person.get("/api/agents"))["agents"]]
    assert sum(name.startswith("Schedule ") for name in names) == 1
    # The sandbox forgot the schedule's key when it stopped.
    ok(person.post(f"{upgraded.made['schedule']}:renew-key"))
    fired = ok(person.post(f"{upgraded.made['schedule']}:run-now"))

    run = Run(person, upgraded.made["members"]["nightly"], fired["runId"])
    assert (ending(run.until())[0], times_sent(upgraded, "Nightly")) == ("completed", 1)


@pytest.mark.parametrize("upgraded", ["version_2"], indirect=True)
def test_a_turn_that_waited_for_approval_finishes(upgraded):
    in_order(upgraded.owner, says("Filed."))
    chat = Chat(upgraded.person, upgraded.made["conversations"]["waiting"])
    events = chat.follow()

    request_id = chat.turn()["pendingApproval"]["requestId"]
    ok(chat.send("approval.resolve", requestId=request_id, approved=True))

    assert (events.end(), times_sent(upgraded, "From chat")) == (("succeeded", "Filed."), 1)


def test_the_old_audit_chain_goes_on_and_stays_append_only(upgraded):
    export, key = upgraded.folder / "audit.jsonl", upgraded.folder / "audit.pem"
    printed = run_together(upgraded.stack, ["audit", "export"], ["audit", "public-key"])
    for path, text in zip((export, key), printed, strict=True):
        path.write_text(text)

    assert verify(files.read_export(export), files.read_keys(key)).problems == []
    exported = {(read.line.get("id"),) for read in files.read_export(export)}
    with connect(upgraded.folder / "old") as old, connect(upgraded.stack.data_dir) as database:
        assert set(old.execute(f"SELECT id FROM {AUDIT}")) < exported
        seals = {SEALS: columns_of(old)[SEALS]}
        assert set() < rows_of(old, seals)[SEALS] <= rows_of(database, seals)[SEALS]
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            database.execute(f"DELETE FROM {AUDIT}")
