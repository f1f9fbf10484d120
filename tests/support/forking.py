"""`aevatar`, with a supervisor that forks its children, which saves each a second of imports.

They are real processes, in the same groups. A child that needs other settings than the
supervisor's, as with `--sandbox` or `--metrics-port`, is started as usual.
"""

import gc
import multiprocessing
import os
import runpy
import signal
import sys

from django.db import connection

from aevatar_site import cli
from aevatar_site.serving import supervisor
from aevatar_site.serving.child import Child
from aevatar_site.serving.plan import Plan

_guard_pipes = []


class ForkedChild(Child):
    def _start(self, command, environment, pass_fds=()):
        _guard_pipes.append(self._guard.stdin)
        if environment != os.environ:
            return super()._start(command, environment, pass_fds)
        # Neither a connection nor the pool's threads survive a fork.
        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()
        gc.freeze()
        process = Fork(command, self._guard.pid)
        process.start()
        os.setpgid(process.pid, self._guard.pid)
        return process


class Fork(multiprocessing.context.ForkProcess):
    """Runs `python -m MODULE ARGS`, and has what the supervisor uses of `subprocess.Popen`."""

    def __init__(self, command, group):
        super().__init__()
        _python, _flag, *self.arguments = command
        self.group = group

    def run(self):
        os.setpgid(0, self.group)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # A guard learns of the supervisor's death only if nobody else holds its pipe.
        for pipe in _guard_pipes:
            pipe.close()
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.umask(0o077)
        sys.argv = self.arguments
        runpy.run_module(self.arguments[0], run_name="__main__")

    @property
    def returncode(self):
        return self.exitcode

    def poll(self):
        return self.exitcode

    def wait(self):
        self.join()


if __name__ == "__main__":
    supervisor.Child = ForkedChild
    Plan.run_in_new_interpreter = Plan.run
    cli.main()
