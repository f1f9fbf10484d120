"""A PostgreSQL and a Redis of one's own, which may be stopped and started."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.stack import free_port
from tests.support.waiting import PATIENCE, wait_until


def why_unavailable():
    if not _program("initdb"):
        return "PostgreSQL's server programs are not installed"
    return None if _program("redis-server") else "redis-server is not installed"


def _program(name):
    # Debian keeps PostgreSQL's server programs off the PATH.
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    return found and Path(found).resolve()


class _Server:
    stop_signal = signal.SIGTERM
    process = None

    def __init__(self):
        self.port = free_port()

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="aevatar-server-")
        self.folder = Path(self._folder.name)
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        self.prepare()
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.stop()
        self._folder.cleanup()

    def prepare(self):
        pass

    def start(self):
        self.process = subprocess.Popen(self.command(), stderr=subprocess.STDOUT, **self.options)
        wait_until(self._is_up)

    def stop(self, how=None):
        self.process.send_signal(how or self.stop_signal)
        self.process.wait(PATIENCE)

    def _is_up(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.process.args} exited with {self.process.returncode}")
        with suppress(psycopg.OperationalError, redis.RedisError), self.connect():
            return True
        return False


class PostgreSQL(_Server):
    # Its "fast" shutdown, as a service manager's restart asks for. SIGQUIT is a crash.
    stop_signal = signal.SIGINT

    @property
    def url(self):
        return f"postgresql://aevatar@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        if os.geteuid() == 0:
            # It refuses to run as root.
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self.options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        flags = [
            "--username=aevatar",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run([_program("initdb"), *flags, self.folder], check=True, **self.options)

    def command(self):
        postgres = _program("initdb").with_name("postgres")
        return [postgres, "-D", self.folder, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def connect(self):
        return psycopg.connect(self.url, autocommit=True)


class Redis(_Server):
    """It keeps nothing on disk, so it always starts empty."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def connect(self):
        return redis.Redis.from_url(self.url, single_connection_client=True)
