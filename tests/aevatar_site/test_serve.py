"""`aevatar serve`, as real processes."""

import json
import logging
import signal
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from aevatar_site.logs import JSONFormatter
from benchmarks.processes import family
from foundation import telemetry
from tests.support import servers
from tests.support.stack import AEVATAR, ROLES, Stack, free_port


def test_killed_children_are_replaced(stack):
    before = {stack.pid(role) for role in ROLES}

    for role in ROLES:
        stack.kill(role)

    assert before.isdisjoint(stack.pid(role) for role in ROLES)
    assert httpx.get(f"{stack.url}/readyz").status_code == 200


def test_roles_started_apart_share_one_new_database(backend, sandbox, environment, tmp_path):
    port = free_port()
    environment["NYXID_URL"] = sandbox.url

    with ExitStack() as cleanup:
        if backend == "postgresql":
            environment |= cleanup.enter_context(servers.scratch_space())
        processes = []
        for role in ROLES:
            command = [*AEVATAR, "serve", "--only", role, "--port", str(port)]
            process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
            processes.append(cleanup.enter_context(process))
            cleanup.callback(process.send_signal, signal.SIGINT)

        for role, process in zip(ROLES, processes, strict=True):
            assert f"{role} is ready" in process.stderr.readline()
        assert httpx.get(f"http://127.0.0.1:{port}/readyz").status_code == 200

    assert [process.returncode for process in processes] == [0, 0, 0]


def test_several_web_workers_run_under_one_process(sandbox, tmp_path):
    with Stack(tmp_path, sandbox.url, env={"AEVATAR_WEB_WORKERS": "2"}) as stack:
        assert len(family(stack.pid("web"))) >= 3
        assert httpx.get(f"{stack.url}/readyz").status_code == 200


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_the_supervisor_logs_as_the_others_do(log_format, environment):
    environment |= {
        "NYXID_URL": f"http://127.0.0.1:{free_port()}",
        "AEVATAR_LOG_FORMAT": log_format,
    }
    command = [*AEVATAR, "serve", "--only", "scheduler"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.terminate()

    if log_format == "json":
        telemetry.clear()
        usual = JSONFormatter().format(logging.makeLogRecord({"levelname": "INFO", "name": ""}))
        assert list(json.loads(line)) == list(json.loads(usual))
    else:
        assert " INFO aevatar_site.serving.supervisor: scheduler is ready" in line
