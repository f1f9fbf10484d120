"""One run of a supervised program, in a process group that cannot outlive the supervisor."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

# The guard leads the group and reads a pipe that only the supervisor holds. However the
# supervisor ends, even by SIGKILL, the pipe closes and the guard stops the group.
GUARD = "trap '' TERM; read _; kill -TERM 0; sleep \"$1\"; kill -KILL 0"
# Seconds. Once the supervisor has been killed, its children get no longer than this to stop.
LONGEST_GUARD_WAIT = 8


@dataclass(frozen=True)
class Role:
    name: str
    command: Sequence[str]
    grace_period: int
    is_ready: Callable[[], bool] | None = None
    # Whether the program takes `--ready-fd N`, and writes to that pipe once it is ready.
    reports_ready: bool = False


class Child:
    def __init__(self, role: Role, environment: Mapping[str, str]) -> None:
        self.role = role
        self.ready = False
        self.started_at = time.monotonic()
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", GUARD, "guard", str(min(role.grace_period, LONGEST_GUARD_WAIT))],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        self._reports = os.fdopen(reader, "rb", buffering=0)
        try:
            if role.reports_ready:
                command = [*role.command, "--ready-fd", str(writer)]
                self.process = self._start(command, environment, pass_fds=[writer])
            else:
                self.process = self._start(role.command, environment)
        finally:
            os.close(writer)

    def _start(
        self, command: Sequence[str], environment: Mapping[str, str], pass_fds: Sequence[int] = ()
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            pass_fds=pass_fds,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            process_group=self._guard.pid,
            umask=0o077,
        )

    def probe(self) -> bool:
        """Return whether the program has become ready."""
        if self.role.reports_ready:
            return bool(self._reports.read(1))
        return self.role.is_ready is None or self.role.is_ready()

    def is_running(self) -> bool:
        return self.process.poll() is None

    def ask_group_to_stop(self) -> None:
        os.killpg(self._guard.pid, signal.SIGTERM)

    def kill(self) -> None:
        """End the whole group, so that nothing the program started is left behind."""
        if self._guard.returncode is None:
            # macOS answers EPERM for a group whose members have all exited.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        self.process.wait()
        self._reports.close()
