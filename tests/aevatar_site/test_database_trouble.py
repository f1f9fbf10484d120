"""A running gateway whose database is locked, full or frozen for a while."""

import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager

import httpx
import psutil
import pytest

from tests.support import private_servers
from tests.support.client import outcome
from tests.support.stack import ROLES, Stack
from tests.support.timing import at_once
from tests.support.waiting import wait_until

SETTINGS = """
from aevatar_site.settings import *
DATABASES["default"]["OPTIONS"]["timeout"] = 1
"""


@pytest.fixture(scope="module")
def on_sqlite(sandbox, tmp_path_factory):
    """It gives up on a lock after a second, where the default would take half a minute."""
    folder = tmp_path_factory.mktemp("trouble")
    (folder / "short_lock_wait.py").write_text(SETTINGS)
    stack = Stack(folder, sandbox.url, env={"DJANGO_SETTINGS_MODULE": "short_lock_wait"})
    stack.env["PYTHONPATH"] += f":{folder}"
    with stack:
        yield stack


@contextmanager
def locked(stack):
    with closing(sqlite3.connect(stack.data_dir / "aevatar.sqlite3", 30)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full(stack):
    """None of its processes can write to a file."""
    roles = [psutil.Process(stack.pid(role)) for role in ROLES]
    with ExitStack() as undo:
        for process in (*roles, *(child for role in roles for child in role.children())):
            before = process.rlimit(psutil.RLIMIT_FSIZE)
            undo.callback(process.rlimit, psutil.RLIMIT_FSIZE, before)
            process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
        yield


@contextmanager
def frozen(server):
    postmaster = psutil.Process(server.process.pid)
    with ExitStack() as undo:
        postmaster.suspend()
        undo.callback(postmaster.resume)
        for process in postmaster.children():
            process.suspend()
            undo.callback(process.resume)
        yield


def database_check(stack, route="healthz"):
    """The status and the verdict, which must come within five seconds."""
    response = httpx.get(f"{stack.url}/{route}", timeout=5, trust_env=False)
    return response.status_code, response.json()["checks"]["database"]


@pytest.mark.parametrize("trouble", [locked, full])
def test_an_answer_is_held_and_health_says_why(api, sandbox, owner, tracker, on_sqlite, trouble):
    agent = api(sandbox.key(owner, services=[tracker]), on_sqlite.url)
    tracker.fault("POST", delay_after=1)
    receipt = agent.write(tracker, wait=0).json()
    wait_until(tracker.records)

    with trouble(on_sqlite):
        assert database_check(on_sqlite) == (503, False)
        assert agent.write(tracker, "Another").json()["code"] == "DATABASE_UNAVAILABLE"
        time.sleep(3)

    assert outcome(agent.until(receipt)) == ("success", "applied")
    assert (len(tracker.requests()), database_check(on_sqlite)) == (1, (200, True))


@pytest.mark.past_limit("HEALTH_CHECK_TIMEOUT")
def test_health_answers_in_time_while_postgresql_is_frozen(sandbox, tmp_path):
    if reason := private_servers.why_unavailable():
        pytest.skip(reason)
    with (
        private_servers.PostgreSQL() as server,
        Stack(tmp_path, sandbox.url, env={"DATABASE_URL": server.url}) as stack,
    ):
        assert database_check(stack) == (200, True)

        with frozen(server):
            probes = [lambda r=route: database_check(stack, r) for route in ("healthz", "readyz")]
            assert set(at_once(*probes * 10)) == {(503, False)}

        wait_until(lambda: database_check(stack) == (200, True))
