"""Which redirect URIs a client may have, and how a request's is matched against them."""

import re
from urllib.parse import urlsplit

from host_sign_in import limits

# No fragment, and nothing that a browser reads differently from `urlsplit`, such as a backslash.
_URI = re.compile(r"([a-z][a-z0-9+.-]*):/[\w.~:/?\[\]@!$&()*+,;=%-]+", re.ASCII)
_WEB_HOST = re.compile(r"https://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(?=[/?]|$)", re.IGNORECASE)
_LOOPBACK = re.compile(r"(http://(?:127\.0\.0\.1|\[::1\]|localhost))(:\d{1,5})?(?=[/?]|$)")
# A browser handles these itself, so they lead to no app.
_BROWSER_SCHEMES = re.compile(
    r"about|blob|chrome.*|data|file|filesystem|ftp|https?|intent|javascript|vbscript|view-source|wss?"
)


def is_allowed(uri: object) -> bool:
    """Whether it is HTTPS, HTTP to loopback, or in a scheme of an app's own (RFC 8252)."""
    if not isinstance(uri, str) or len(uri) > limits.CLIENT_URL_CHARS:
        return False
    if not (parsed := _URI.fullmatch(uri)):
        return False
    try:
        _ = urlsplit(uri).port
    except ValueError:
        return False
    is_web = _WEB_HOST.match(uri) or _LOOPBACK.match(uri)
    return bool(is_web) or not _BROWSER_SCHEMES.fullmatch(parsed[1])


def matches(uri: str, registered: str) -> bool:
    """Compare exactly, but for a loopback port, which a host picks afresh each time."""
    return is_allowed(uri) and _without_loopback_port(uri) == _without_loopback_port(registered)


def describe(uri: str) -> str:
    """Say who receives what is sent to an allowed URI."""
    if _LOOPBACK.match(uri):
        return "a program on this computer"
    parts = urlsplit(uri)
    if parts.scheme == "https":
        return f"the site {parts.hostname}"
    return f"the app that opens {parts.scheme}: links"


def _without_loopback_port(uri: str) -> str:
    loopback = _LOOPBACK.match(uri)
    return loopback[1] + uri[loopback.end() :] if loopback else uri
