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
    is_ready: Callable[[int], bool] = lambda pid: True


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
        self.process = self._start(environment)

    def _start(self, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self.role.command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            process_group=self._guard.pid,
            umask=0o077,
        )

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
