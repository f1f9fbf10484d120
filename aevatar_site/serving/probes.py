"""How the supervisor learns that a server is ready."""

import socket

TIMEOUT = 1
# The address that it listens on need not be an allowed host.
_HEALTH_REQUEST = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


def accepts_connections(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), TIMEOUT).close()
    except OSError:
        return False
    return True


def is_healthy(host: str, port: int) -> bool:
    # Not through http.client, which would keep OpenSSL in the supervisor's memory.
    try:
        with (
            socket.create_connection((host, port), TIMEOUT) as probe,
            probe.makefile("rb") as answer,
        ):
            probe.sendall(_HEALTH_REQUEST)
            return answer.read().startswith(b"HTTP/1.1 200")
    except OSError:
        return False
