"""Start child processes, keep them running, and stop them."""

import logging
import signal
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from aevatar_site.serving.child import Child, Role

logger = logging.getLogger(__name__)

TICK = 0.05
FIRST_RESTART_DELAY = 0.1
LONGEST_RESTART_DELAY = 10
# A child that has lasted this long is not in a crash loop.
STABLE_AFTER = 10


class CouldNotStart(Exception):
    """A child died before it was first ready."""


@dataclass
class Slot:
    """A role's current child, and when to replace it once it has died."""

    child: Child
    restart_at: float | None = None
    restart_delay: float = FIRST_RESTART_DELAY


class Supervisor:
    """A context manager that runs child processes, and stops them all when it exits."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._stages: list[list[Slot]] = []
        self.stopping = False
        self._skips_grace_period = False

    def __enter__(self) -> Self:
        self._previous_handlers = {
            number: signal.signal(number, self._request_stop)
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *exc_info: object) -> None:
        # A later stage may need an earlier one to finish its work.
        for stage in reversed(self._stages):
            self._stop([slot.child for slot in stage])
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    def start(self, roles: Sequence[Role]) -> None:
        """Start a stage of roles and wait for them all. One that dies first is an error."""
        if self.stopping:
            return
        stage = [Slot(Child(role, self._environment)) for role in roles]
        self._stages.append(stage)
        while not self.stopping and not all(slot.child.ready for slot in stage):
            time.sleep(TICK)
            for child in (slot.child for slot in stage):
                if not child.is_running():
                    raise CouldNotStart(f"The {child.role.name} process could not start.")
                _update_readiness(child)

    def run(self) -> None:
        """Replace children that die, until a stop signal arrives."""
        while not self.stopping:
            for stage in self._stages:
                for slot in stage:
                    self._poll(slot)
            time.sleep(TICK)

    def _request_stop(self, number: int, frame: object) -> None:
        # A second Ctrl-C does not wait. A process manager may repeat SIGTERM and mean no more.
        self._skips_grace_period = self.stopping and number == signal.SIGINT
        self.stopping = True

    def _stop(self, children: Sequence[Child]) -> None:
        for child in children:
            child.process.terminate()
        asked_at = time.monotonic()
        for child in sorted(children, key=lambda child: child.role.grace_period):
            deadline = asked_at + child.role.grace_period
            while (
                child.is_running() and time.monotonic() < deadline and not self._skips_grace_period
            ):
                time.sleep(TICK)
                if not child.ready:
                    # granian's workers miss a SIGTERM that comes while they load the site.
                    child.ask_group_to_stop()
            child.kill()

    def _poll(self, slot: Slot) -> None:
        if slot.child.is_running():
            _update_readiness(slot.child)
        elif slot.restart_at is None:
            _schedule_restart(slot)
        elif time.monotonic() >= slot.restart_at:
            slot.child = Child(slot.child.role, self._environment)
            slot.restart_at = None


def _update_readiness(child: Child) -> None:
    if not child.ready and child.probe():
        child.ready = True
        logger.info("%s is ready (pid %d)", child.role.name, child.process.pid)


def _schedule_restart(slot: Slot) -> None:
    child, now = slot.child, time.monotonic()
    child.kill()
    if now - child.started_at >= STABLE_AFTER:
        slot.restart_delay = FIRST_RESTART_DELAY
    logger.warning(
        "%s exited with status %d; restarting in %.1f s",
        child.role.name,
        child.process.returncode,
        slot.restart_delay,
    )
    slot.restart_at = now + slot.restart_delay
    slot.restart_delay = min(slot.restart_delay * 2, LONGEST_RESTART_DELAY)
