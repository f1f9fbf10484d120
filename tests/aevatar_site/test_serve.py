"""`aevatar serve`, as real processes."""

import signal
import subprocess
from contextlib import ExitStack

import httpx

from tests.support import servers
from tests.support.stack import AEVATAR, ROLES, free_port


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
