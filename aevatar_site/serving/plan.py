"""What is left of `aevatar serve` once it has prepared: which processes to run, and what to print.

Preparing loads Django and every app, and Python cannot unload them. So `serve` replaces itself with
a new interpreter, which loads only this module and its imports, and is handed the plan.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

from aevatar_site.serving import log
from aevatar_site.serving.child import Role
from aevatar_site.serving.supervisor import CouldNotStart, Supervisor


@dataclass(frozen=True)
class Plan:
    # Each stage starts once the one before it is ready.
    stages: Sequence[Sequence[Role]]
    # None for JSON.
    log_format: str | None
    banner: str = ""
    # A program whose output ends the banner.
    tour: Sequence[str] = ()

    def run(self, environment: Mapping[str, str]) -> None:
        """Supervise the roles from this process, until a stop signal arrives."""
        try:
            with Supervisor(environment) as supervisor:
                for stage in self.stages:
                    supervisor.start(stage)
                if not supervisor.stopping:
                    print(self.banner + self._tour_text(environment), end="", flush=True)
                supervisor.run()
        except CouldNotStart as error:
            sys.exit(f"aevatar: {error}")

    def run_in_new_interpreter(self, environment: Mapping[str, str]) -> NoReturn:
        """Like `run`, but first give up this process's memory. Its id stays the same."""
        with tempfile.TemporaryFile() as file:
            pickle.dump(self, file)
            file.seek(0)
            os.set_inheritable(file.fileno(), True)
            command = [sys.executable, "-m", "aevatar_site.serving", str(file.fileno())]
            os.execve(sys.executable, command, environment)

    def _tour_text(self, environment: Mapping[str, str]) -> str:
        if not self.tour:
            return ""
        return subprocess.run(self.tour, env=environment, stdout=subprocess.PIPE, text=True).stdout


def resume(descriptor: int) -> None:
    """Run the plan that `run_in_new_interpreter` left in an open file."""
    try:
        with os.fdopen(descriptor, "rb") as file:
            plan: Plan = pickle.load(file)
        log.configure(plan.log_format)
        plan.run(os.environ)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
