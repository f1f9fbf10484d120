"""Fetching one document from NyxID, and diagnosing a failed response."""

import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx
from django.conf import settings

from aevatar_site.doctor.report import Finding, fix
from connected_services import limits
from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.transport import Answer, Body
from foundation.text import one_line

POINT_AT_API = (
    "Set NYXID_URL to NyxID's API server, without /api/v1. Its web console may be another address."
)
OTHER_VERSION = (
    "This NyxID is older or newer than the gateway expects. Upgrade whichever is behind."
)


def fetch(path: str, credential: Credential | None = None) -> Answer | Finding:
    """GET a path from NyxID without following redirects. Return a finding if it is unreachable."""
    try:
        return transport.send(
            "GET",
            path,
            headers=credential.headers if credential else {},
            max_bytes=limits.CATALOG_BYTES if credential else limits.IDENTITY_BYTES,
            timeout=limits.NYXID_TIMEOUT,
        )
    except transport.TransportError as error:
        return _unreachable(error)
    except (httpx.InvalidURL, UnicodeError):
        return fix("NYXID_URL is not a usable address.", "Look for a stray or invisible character.")


def diagnose(path: str, answer: Answer, when_absent: str) -> Finding | None:
    """Return what is wrong with a response, or None if it is a successful JSON object."""
    error = envelope(answer)
    said = f"GET {path} answered {answer.status}" + (f" ({error.message})" if error else "")
    if 300 <= answer.status < 400:
        return _redirected(path, answer)
    if answer.status in (404, 405):
        return fix(f"{said}: there is no such route.", when_absent)
    if answer.status == 429:
        return fix(f"{said}: too many requests.", "Wait a minute, then run this again.")
    if answer.status >= 500:
        return fix(f"{said}.", "NyxID, or a proxy in front of it, is failing. Look at its logs.")
    if not answer.is_success:
        culprit = "NyxID's logs" if error else "any proxy, firewall or login wall in front of NyxID"
        return fix(f"{said}.", f"Check {culprit}. The gateway must be let through.")
    if answer.body is not Body.WHOLE:
        how = "too large" if answer.body is Body.TOO_LARGE else "cut short"
        return fix(f"{said}, but the body was {how}.", "Check any proxy in front of NyxID.")
    if not isinstance(answer.json, dict):
        is_page = answer.content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        what = "a web page" if is_page else "something else"
        return fix(f"{said} with {what}, where a JSON object belongs.", when_absent)
    return None


def redact_url(url: str) -> str:
    """Return a URL without its user info, query and fragment, which may hold secrets."""
    bare = one_line(url, limits.MESSAGE_CHARS).partition("?")[0].partition("#")[0]
    scheme, separator, rest = bare.rpartition("://")
    return scheme + separator + rest.rpartition("@")[2]


def _redirected(path: str, answer: Answer) -> Finding:
    target = redact_url(answer.headers.get("location", ""))
    if target.startswith(("http://", "https://")) and target.endswith(path):
        advice = f"If that is your NyxID, set NYXID_URL={target.removesuffix(path)}"
    else:
        advice = f"A login wall in front of NyxID must let the gateway through. {POINT_AT_API}"
    text = (
        f"GET {path} is redirected to {target or 'nowhere'}, and the gateway follows no redirect."
    )
    return fix(text, advice)


def _unreachable(error: BaseException) -> Finding:
    place = redact_url(urlsplit(settings.NYXID_URL).netloc)
    for cause in _causes(error):
        match cause:
            case socket.gaierror():
                return fix(
                    f"The name {place} is not found.", "Check NYXID_URL's spelling, and DNS."
                )
            case ssl.SSLCertVerificationError():
                return fix(
                    f"The certificate of {place} is not trusted: {cause.verify_message}.",
                    "Renew it, or name your own authority's bundle in SSL_CERT_FILE.",
                )
            case ssl.SSLError():
                return fix(f"{place} does not speak TLS.", "Check NYXID_URL's scheme and port.")
            case ConnectionRefusedError():
                return fix(
                    f"Nothing is listening at {place}.",
                    "Start NyxID, or correct NYXID_URL's host and port.",
                )
    return fix(
        f"{place}: {error}",
        "Check NYXID_URL's scheme and port, and any firewall. The gateway ignores HTTPS_PROXY.",
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
