"""Addresses to listen on."""

import errno
import os
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.core.management import CommandError

LOOPBACK = IPv4Address("127.0.0.1")
HIGHEST_PORT = 65535


@dataclass(frozen=True)
class Address:
    ip: IPv4Address | IPv6Address
    port: int

    @property
    def reachable_ip(self) -> IPv4Address | IPv6Address:
        """The IP that a local client connects to: loopback, if listening on every interface."""
        if not self.ip.is_unspecified:
            return self.ip
        return IPv6Address("::1") if self.ip.version == 6 else LOOPBACK

    @property
    def url(self) -> str:
        host = f"[{self.reachable_ip}]" if self.ip.version == 6 else self.reachable_ip
        return f"http://{host}:{self.port}"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if self.ip.version == 6 else socket.AF_INET
        return socket.create_server((str(self.ip), self.port), family=family)

    def require_free(self, flag: str) -> None:
        # granian would not notice: it shares a port with any other granian that holds it.
        try:
            self.listen().close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                problem = f"Port {self.port} is already in use. Choose another with {flag}."
            else:
                reason = os.strerror(error.errno or errno.EINVAL)
                problem = f"Cannot listen on {self.ip}, port {self.port}: {reason}."
            raise CommandError(problem) from error


def host(text: str) -> IPv4Address | IPv6Address:
    return LOOPBACK if text == "localhost" else ip_address(text)


def port(text: str) -> int:
    if not 1 <= int(text) <= HIGHEST_PORT:
        raise ValueError(text)
    return int(text)


def free_address(preferred_port: int) -> Address:
    """Return the preferred port on loopback if it is free, or else any free one."""
    try:
        listener = Address(LOOPBACK, preferred_port).listen()
    except (OSError, OverflowError):
        listener = Address(LOOPBACK, 0).listen()
    with listener:
        return Address(LOOPBACK, listener.getsockname()[1])
