"""Connections that are kept between requests.

httpx's own pool examines every connection for every request, and with hundreds of calls held open
that costs more than the request. So each transport here has one, and idle ones wait on a stack.
"""

import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

import httpx

from connected_services import limits

_idle: list[httpx.HTTPTransport] = []


class Line:
    """Lets another thread end a request, even one that is still waiting for its first byte."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._is_hung_up = False

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """For httpx's `trace` extension, on a fresh connection."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self._is_hung_up:
                self.hang_up()

    def hang_up(self) -> None:
        self._is_hung_up = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def fresh() -> httpx.HTTPTransport:
    """A bare transport has no cookie jar, so no cookie passes from one caller to another."""
    return httpx.HTTPTransport(verify=_authorities())


def take_kept() -> httpx.HTTPTransport | None:
    with suppress(IndexError):
        return _idle.pop()
    return None


def keep(transport: httpx.HTTPTransport) -> None:
    if len(_idle) < limits.IDLE_CONNECTIONS:
        _idle.append(transport)
    else:
        transport.close()


@cache
def _authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()
