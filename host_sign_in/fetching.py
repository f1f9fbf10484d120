"""Fetches a URL that a stranger chose, without letting it reach the gateway's own network."""

import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from connected_services.nyxid.connections import AbortHandle, fresh
from foundation.deadlines import within
from foundation.slots import Slots
from host_sign_in import limits

# A host name, the default port and a path: no address, user, fragment or dot segment.
_URL = re.compile(
    r"https://(?:[a-z0-9-]{1,63}\.)+[a-z][a-z0-9-]{0,62}"
    r"(?!/(?:\?|$))(?:/(?!(?:\.|%2[eE]){1,2}(?:[/?]|$))[\w.~:@!$&()*+,;=%-]*)+"
    r"(?:\?[\w.~:/@!$&()*+,;=%-]*)?",
    re.ASCII,
)
_GLOBAL_UNICAST = ip_network("2000::/3")
# `is_global` accepts some of these: IETF assignments, Azure's host agent, and IPv4 in tunnels.
_NOT_PUBLIC = [
    ip_network(each)
    for each in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")
]

_fetches = Slots(limits.METADATA_FETCHES)


class Failed(Exception):
    """The message says why, and holds nothing that the server sent but its status."""


def fetch(url: str) -> bytes:
    """GET over HTTPS from a public address, following no redirect, within the limits."""
    if len(url) > limits.CLIENT_URL_CHARS or not _URL.fullmatch(url):
        raise Failed(
            "Its URL must be https, with a host name, no port and a path, in at most "
            f"{limits.CLIENT_URL_CHARS} characters."
        )
    handle = AbortHandle()
    try:
        return within(limits.METADATA_FETCH_TIMEOUT, lambda: _fetch(httpx.URL(url), handle))
    except (TimeoutError, httpx.TimeoutException) as error:
        # A server that keeps sending a byte at a time would never reach a socket's timeout.
        handle.abort()
        raise Failed("Its server took too long.") from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Failed("No secure connection to its server could be made and kept.") from error


def resolve(host: str) -> list[str]:
    try:
        return [str(each[4][0]) for each in socket.getaddrinfo(host, 443, type=socket.SOCK_STREAM)]
    except OSError:
        return []


def _fetch(url: httpx.URL, handle: AbortHandle) -> bytes:
    with _fetches.one_for(("", "")) as has_slot:
        if not has_slot:
            raise Failed("The gateway is fetching too many others just now.")
        addresses = resolve(url.raw_host.decode())
        # One message for both, or it would tell which internal names exist.
        if not addresses or not all(_is_public(ip_address(each)) for each in addresses):
            raise Failed("Its host name does not lead to a public address.")
        for address in addresses[:-1]:
            try:
                return _get(url, address, handle)
            except httpx.ConnectError:
                continue
        return _get(url, addresses[-1], handle)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    is_special = address.is_multicast or any(address in each for each in _NOT_PUBLIC)
    return address.is_global and not is_special


def _get(url: httpx.URL, address: str, handle: AbortHandle) -> bytes:
    """Connect to the address that was checked, since a second lookup could give another."""
    host = url.raw_host.decode()
    request = httpx.Request(
        "GET",
        url.copy_with(host=address),
        headers={
            "Host": host,
            "Accept": "application/json",
            "Accept-Encoding": "identity",
            "User-Agent": "aevatar-connect",
        },
        extensions={
            # The certificate is checked against this name.
            "sni_hostname": host,
            "timeout": httpx.Timeout(limits.METADATA_FETCH_TIMEOUT.total_seconds()).as_dict(),
            "trace": handle.trace,
        },
    )
    with fresh() as transport:
        response = transport.handle_request(request)
        if response.status_code != 200:
            raise Failed(f"Its server answered with status {response.status_code}, and not 200.")
        content = b""
        for chunk in response.iter_raw():
            content += chunk
            if len(content) > limits.CLIENT_METADATA_BYTES:
                raise Failed(f"It is larger than {limits.CLIENT_METADATA_BYTES} bytes.")
        return content
