"""A pool of idle HTTP connections.

httpx's own pool examines every connection for every request, and with hundreds of calls open that
costs more than the request. So each transport here has one connection, and idle transports wait on
a stack.
"""

import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

import httpx

from connected_services import limits

_idle: list[httpx.HTTPTransport] = []


class AbortHandle:
    """Lets another thread abort a request, even one that is still waiting for its first byte."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._is_aborted = False

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """Record a new connection's socket. This is the callback for httpx's `trace` extension."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self._is_aborted:
                self.abort()

    def abort(self) -> None:
        self._is_aborted = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def fresh() -> httpx.HTTPTransport:
    """Return a new transport. It has no cookie jar, so no cookie passes between callers."""
    return httpx.HTTPTransport(verify=_ssl_context())


def take_idle() -> httpx.HTTPTransport | None:
    with suppress(IndexError):
        return _idle.pop()
    return None


def keep(transport: httpx.HTTPTransport) -> None:
    if len(_idle) < limits.IDLE_CONNECTIONS:
        _idle.append(transport)
    else:
        transport.close()


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
