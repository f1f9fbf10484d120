"""Faults that a test injects in advance."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from aiohttp import web

from nyxid_sandbox.messages import Reply


@dataclass(kw_only=True)
class Fault:
    method: str | None = None
    path: str | None = None
    times: int | None = 1
    delay_before: float = 0
    delay_after: float = 0
    drop: Literal["before", "after"] | None = None
    reply: Reply | None = None
    act: bool = False
    nyxid_error: int | None = None
    message: str | None = None
    retry_after: int | str | None = None

    def matches(self, method: str, path: str) -> bool:
        return self.method in (None, method) and (self.path is None or fnmatchcase(path, self.path))

    @property
    def reaches_provider(self) -> bool:
        return self.act or not (self.drop == "before" or self.nyxid_error)


NO_FAULT = Fault()


class FaultQueue:
    def __init__(self) -> None:
        self._faults: list[Fault] = []

    def add(self, fault: Fault) -> None:
        self._faults.append(fault)

    def clear(self) -> None:
        self._faults.clear()

    def take(self, method: str, path: str) -> Fault:
        """Return the oldest matching fault, and count one use of it."""
        for position, fault in enumerate(self._faults):
            if fault.matches(method, path):
                if fault.times == 1:
                    del self._faults[position]
                elif fault.times is not None:
                    fault.times -= 1
                return fault
        return NO_FAULT


def hang_up(request: web.Request) -> web.Response:
    """Close the caller's connection, and return a response that is never sent."""
    if request.transport is not None:
        request.transport.close()
    return web.Response()
