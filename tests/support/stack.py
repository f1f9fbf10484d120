"""The real `aevatar serve`, for tests and benchmarks."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.support import servers
from tests.support.environment import without_product_settings
from tests.support.waiting import PATIENCE, wait_until

CHECKOUT = Path(__file__).parents[2]
# The sandbox has no rate limit unless a test sets one.
NO_RATE_LIMIT = 100_000
AEVATAR = (sys.executable, "-m", "aevatar_site")
# On macOS the system's libraries do not survive a fork.
FORKING_AEVATAR = (sys.executable, "-m", "tests.support.forking") if psutil.LINUX else AEVATAR
ROLES = ("web", "worker", "scheduler")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_running(pid):
    try:
        # A process shows as a zombie while its last threads still hold its sockets open.
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


class Stack:
    """Web server, worker and scheduler on a free port, from entering the context to leaving it.

    With no `nyxid_url` it runs `serve --sandbox`. A DJANGO_SETTINGS_MODULE given in `env` should
    extend `aevatar_site.settings`: `tests.settings` would ignore the stack's environment.
    """

    # Benchmarks measure the real supervisor. The suite turns this on.
    forks = False

    def __init__(self, data_dir, nyxid_url, backend="sqlite", env=None):
        self.data_dir = Path(data_dir)
        self.backend = backend
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        program = FORKING_AEVATAR if self.forks and nyxid_url else AEVATAR
        self.command = [*program, "serve", "--port", str(self.port)]
        self.env = {
            **without_product_settings(),
            "PYTHONPATH": str(CHECKOUT),
            "AEVATAR_DATA_DIR": str(self.data_dir),
            "AEVATAR_CALLER_RATE_LIMIT": str(NO_RATE_LIMIT),
            # So that a test can act as a person without a browser.
            "AEVATAR_TRUSTED_CLIENTS": "first-party",
        }
        if nyxid_url:
            self.env["AEVATAR_PUBLIC_URL"] = self.url
            self.env["NYXID_URL"] = nyxid_url
            self.env["NYXID_CLIENT_ID"] = "aevatar-connect"
            self.env["NYXID_CLIENT_SECRET"] = "sandbox-client-secret"
        else:
            self.command.append("--sandbox")
        self.env.update(env or {})
        self._log = self.data_dir / "serve.log"

    def __enter__(self):
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            if self.backend == "postgresql":
                self.env = cleanup.enter_context(servers.scratch_space()) | self.env
            self.start()
            cleanup.callback(self.stop)
            self.wait_ready()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exc_info):
        self._cleanup.close()

    def start(self):
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self.command, env=self.env, cwd=self.data_dir, stdout=log, stderr=log
            )

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def restart(self):
        self.stop()
        self.start()
        self.wait_ready()

    def wait_ready(self):
        wait_until(lambda: "Aevatar Connect is ready" in self._logs_of_running_server())
        for role in ROLES:
            self.pid(role)

    def logs(self):
        """Return all that the processes have printed, across restarts."""
        return self._log.read_text()

    def pid(self, role):
        """Return the id of the role's process, waiting for it if it is being restarted."""

        def ready_process():
            pids = re.findall(rf"{role} is ready \(pid (\d+)\)", self._logs_of_running_server())
            return pids and is_running(int(pids[-1])) and int(pids[-1])

        return wait_until(ready_process)

    def kill(self, role):
        """SIGKILL the role's process and its children. The supervisor starts another."""
        pid = self.pid(role)
        os.killpg(os.getpgid(pid), signal.SIGKILL)
        wait_until(lambda: not is_running(pid))

    def manage(self, *args):
        """Run an `aevatar` command on the stack's database and return what it printed."""
        result = subprocess.run(
            [*AEVATAR, *args], env=self.env, cwd=self.data_dir, capture_output=True, text=True
        )
        if result.returncode:
            raise RuntimeError(f"aevatar {args[0]} failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def _logs_of_running_server(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"aevatar serve has exited:\n{self.logs()}")
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")
