"""Two hosts of each role, sharing a PostgreSQL, a Redis and a folder of files, and nothing else."""

import secrets
import subprocess
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import httpx
from cryptography.fernet import Fernet

from tests.support.client import Api
from tests.support.environment import without_product_settings
from tests.support.private_servers import PostgreSQL, Redis
from tests.support.stack import AEVATAR, CHECKOUT, FORKING_AEVATAR, ROLES, Stack, free_port
from tests.support.waiting import PATIENCE, wait_until

RESEND_PAUSE = 0.1


class Host:
    """`aevatar serve --only ROLE`. Like a container, it gets an empty data folder at each start."""

    def __init__(self, role, folder, env):
        self.role, self.folder, self.env, self.port = role, folder, env, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._starts = 0
        folder.mkdir(parents=True)

    def start(self):
        self._starts += 1
        program = FORKING_AEVATAR if Stack.forks else AEVATAR
        command = [*program, "serve", "--only", self.role, "--port", str(self.port)]
        data_dir = str(self.folder / f"data-{self._starts}")
        env = {"AEVATAR_PUBLIC_URL": self.url, **self.env, "AEVATAR_DATA_DIR": data_dir}
        with (self.folder / "log").open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                command, env=env, cwd=self.folder, stdout=log, stderr=log
            )

    def wait_ready(self):
        def is_ready():
            if self.process.poll() is not None:
                raise RuntimeError(f"The {self.role} host has exited:\n{self.logs()}")
            return f"{self.role} is ready" in self.logs(since=self._log_start)

        wait_until(is_ready, 2 * PATIENCE)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """Its guard ends what it started."""
        self.process.kill()
        self.process.wait()

    def logs(self, since=0):
        return (self.folder / "log").read_bytes()[since:].decode(errors="replace")


class Cluster:
    def __init__(self, folder, nyxid_url, env=None):
        self.postgresql, self.redis = PostgreSQL(), Redis()
        self.env = {
            **without_product_settings(),
            "AEVATAR_TRUSTED_CLIENTS": "first-party",
            "PYTHONPATH": str(CHECKOUT),
            "DATABASE_URL": self.postgresql.url,
            "BROKER_URL": self.redis.url,
            "AEVATAR_FILES_DIR": str(Path(folder, "files")),
            "SECRET_KEY": secrets.token_urlsafe(48),
            "VAULT_KEYS": Fernet.generate_key().decode(),
            "NYXID_URL": nyxid_url,
            **(env or {}),
        }
        self.hosts = [
            Host(role, Path(folder, f"{role}-{number}"), self.env)
            for role in ROLES
            for number in (1, 2)
        ]
        self.webs, self.workers, self.schedulers = (self.hosts[at : at + 2] for at in (0, 2, 4))

    def __enter__(self):
        with ExitStack() as cleanup:
            cleanup.enter_context(self.postgresql)
            cleanup.enter_context(self.redis)
            for host in self.hosts:
                host.start()
                cleanup.callback(_end, host)
            # Last in, first out: all are asked to stop before any is waited for.
            cleanup.callback(lambda: [host.process.terminate() for host in self.hosts])
            for host in self.hosts:
                host.wait_ready()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exc_info):
        self._cleanup.close()

    def logs(self):
        return "".join(host.logs() for host in self.hosts)


def _end(host):
    try:
        host.process.wait(10)
    except subprocess.TimeoutExpired:
        host.kill()


class Balanced(Api):
    """Takes the web hosts in turn. A broken connection or a 503 is sent again to the next."""

    def __init__(self, credential, cluster):
        super().__init__(credential, cluster.webs[0].url)
        self._ports, self._turns = [host.port for host in cluster.webs], count()
        self.resent = 0

    def send(self, request, **options):
        deadline, turn = time.monotonic() + PATIENCE, next(self._turns)
        while time.monotonic() < deadline:
            request.url = request.url.copy_with(port=self._ports[turn % len(self._ports)])
            turn += 1
            try:
                response = super().send(request, **options)
            except httpx.ConnectError:
                # Nothing left, so this is only a balancer passing over a host that is down.
                time.sleep(RESEND_PAUSE)
                continue
            except httpx.TransportError:
                pass
            else:
                if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    return response
                response.close()
            self.resent += 1
            time.sleep(RESEND_PAUSE)
        raise TimeoutError(f"No host answered {request.url.path} within {PATIENCE} s")
