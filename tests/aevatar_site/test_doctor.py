"""`aevatar doctor` on the gateway's own parts, as an operator runs it."""

import os
import pty
import subprocess
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.transaction import atomic, set_rollback
from django.utils import timezone

from aevatar_site.doctor import services
from aevatar_site.doctor.report import CREDENTIAL_VARIABLE, Level, Report
from aevatar_site.heartbeat import beat_for_scheduler
from aevatar_site.models import SchedulerHeartbeat, SharedSecret
from connected_services import vault
from connected_services.audit_chain import keys as audit_keys
from connected_services.models import Continuity
from tests.support.chat import calls, in_order, says, tool
from tests.support.stack import AEVATAR, free_port
from tests.support.timing import age, messages_lost
from tests.support.waiting import PATIENCE, wait_until

SCHEDULER_IS_LIVE = "print(SchedulerHeartbeat.objects.live().exists())"


def said(result):
    assert "Traceback" not in result.stdout + result.stderr
    return " ".join(result.stdout.split())


def problems(findings):
    return [each.text for each in findings if each.level in (Level.WARN, Level.FIX)]


def test_a_running_gateway_has_nothing_to_fix_and_a_typed_key_is_not_shown(
    stack, sandbox, owner, tracker
):
    key = sandbox.key(owner)
    in_order(owner, calls(tool("get_check_word")), says("Done."))
    # A scheduler counts as ready before its first sweep.
    wait_until(lambda: "True" in stack.manage("shell", "-c", SCHEDULER_IS_LIVE))
    keyboard, terminal = pty.openpty()
    # With no controlling terminal of its own, it asks on standard error and reads standard input.
    with subprocess.Popen(
        [*AEVATAR, "doctor"],
        env=stack.env,
        cwd=stack.data_dir,
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as doctor:
        assert doctor.stderr.read(11) == b"A NyxID key"
        os.write(keyboard, f"{key}\n".encode())
        printed = b"".join(doctor.communicate(timeout=PATIENCE)).decode()
    os.write(terminal, b"end")
    echoed = os.read(keyboard, 4096).decode()
    os.close(keyboard)
    os.close(terminal)

    assert doctor.returncode == 0, printed
    for line in ("Every migration", "running", "an Agent Key", "called a tool", "Nothing to fix"):
        assert line in printed
    assert key not in printed + echoed


def test_a_first_run_with_little_set(aevatar):
    result = aevatar("doctor", NYX_ID_URL="https://nyxid.example.test")

    assert result.returncode == 1
    for words in (
        "FIX The database is empty. -> Run `aevatar migrate`",
        "FIX NYXID_URL is not set.",
        "NYX_ID_URL is set, and is no setting. -> Did you mean NYXID_URL?",
        "warn Sign-in is not set up, so nobody can open the pages.",
        "2 to fix",
    ):
        assert words in said(result)


def test_settings_that_do_not_load(aevatar):
    result = aevatar("doctor", DATABASE_URL="mysql://app:hunter2@127.0.0.1/connect")

    assert result.returncode == 1
    assert "FIX DATABASE_URL must be postgresql://" in said(result)
    assert "hunter2" not in result.stdout + result.stderr


def test_servers_that_are_down(aevatar):
    place = f"app:hunter2@127.0.0.1:{free_port()}"

    result = aevatar(
        "doctor", DATABASE_URL=f"postgresql://{place}/connect", BROKER_URL=f"redis://{place}"
    )

    assert result.returncode == 1
    assert "FIX PostgreSQL cannot be used" in said(result)
    assert "FIX Redis cannot be used" in said(result)
    assert said(result).count("refused") == 2
    assert "hunter2" not in result.stdout + result.stderr


def test_a_credential_given_as_an_argument_is_refused_and_not_repeated(aevatar):
    result = aevatar("doctor", "--credential", "nyx_secret")

    assert result.returncode == 2
    assert CREDENTIAL_VARIABLE in result.stderr
    assert "nyx_secret" not in result.stdout + result.stderr


@pytest.fixture
def undone(db):
    with atomic():
        yield
        set_rollback(True)


def test_migrations_behind_and_ahead(undone):
    recorder = MigrationRecorder(connection)
    assert problems(services.check_database()) == []

    recorder.record_unapplied("sessions", "0001_initial")
    assert "not yet applied: 1, beginning with sessions." in problems(services.check_database())[0]

    recorder.record_applied("workflows", "9999_later")
    assert "newer version" in problems(services.check_database())[0]


def test_vault_keys_that_open_nothing(undone, settings):
    vault.put("doctor", b"kept", timezone.now() + timedelta(days=9999))
    audit_keys.newest()
    settings.VAULT_KEYS = ["A" * 43 + "="]

    assert problems(services.check_stored_data()) == [
        "No key in VAULT_KEYS opens what the vault holds.",
        "This host cannot seal the audit trail.",
    ]


def test_an_unfinished_restore_and_a_secret_that_other_hosts_lack(undone):
    Continuity.objects.all().delete()
    SharedSecret.objects.update_or_create(name="SECRET_KEY", defaults={"fingerprint": "another"})

    restore, secret = problems(services.check_stored_data())

    assert "the restore is not finished" in restore
    assert secret.startswith("SECRET_KEY differs")
    assert SharedSecret.objects.get(name="SECRET_KEY").fingerprint == "another"


def test_a_silent_scheduler_and_calls_that_no_worker_takes(agent, tracker):
    wait_until(services.WorkerHeartbeat.objects.live().exists)
    with messages_lost():
        receipt = agent.write(tracker, wait=0).json()
    age(receipt, timedelta(minutes=3))
    beat_for_scheduler()
    assert "No scheduler" not in " ".join(problems(services.check_processes()))
    SchedulerHeartbeat.objects.update(seen_at=timezone.now() - timedelta(minutes=1))

    found = " ".join(problems(services.check_processes()))
    agent.act(receipt, "cancel")

    assert "No scheduler has been seen" in found
    assert "No worker has been seen" not in found
    assert "Calls that no worker has taken" in found


def test_a_check_that_breaks_counts_as_a_failure_and_quotes_nothing():
    def broken():
        raise KeyError("private")
        yield

    lines = []
    report = Report(lines.append)

    assert not report.section("Part", broken())
    assert report.summarize() == 1
    assert "broke off with KeyError" in lines[1]
    assert "private" not in "".join(lines)
