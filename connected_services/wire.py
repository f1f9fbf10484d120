"""What may travel through NyxID's proxy: paths, query names and headers."""

import re
from urllib.parse import unquote

from django.conf import settings

from connected_services import limits

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
ALWAYS_SENT_HEADERS = frozenset({"accept", "content-type", "idempotency-key", "user-agent"})

_FORWARDED_HEADERS = frozenset(
    """
    accept accept-language accept-profile content-profile content-type git-protocol http-referer
    if-modified-since if-none-match if-range last-event-id linkedin-version prefer range range-unit
    traceparent tracestate user-agent x-correlation-id x-request-id x-restli-protocol-version
    x-title x-trace-id
    """.split()  # noqa: SIM905
)
_FORWARDED_PREFIXES = ("x-amz-", "x-goog-", "x-openclaw-", "x-openrouter-")
_TRANSPORT_HEADERS = frozenset(
    """
    accept-encoding connection content-encoding content-length expect forwarded host
    idempotency-key keep-alive te trailer transfer-encoding upgrade via x-http-method
    x-http-method-override x-method-override x-original-url x-rewrite-url
    """.split()  # noqa: SIM905
)
_TRANSPORT_PREFIXES = ("proxy-", "x-forwarded-", "x-nyxid-")
_CREDENTIAL_ENDINGS = ("authorization", "cookie", "token", "apikey", "secret", "password")
_HEADER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
# PHP reads a dot as an underscore and stops at a NUL. Rack drops brackets round a name.
_METHOD_OVERRIDE = re.compile(r"[\s\[\]]*[_.]method\s*($|[\[\]\x00])", re.IGNORECASE)
_LEAVES_SEGMENT = re.compile(r"[/\\?#\x00-\x1f\x7f\ud800-\udfff]")
_ENCODING_LAYERS = 4


def is_safe_segment(segment: str) -> bool:
    """Whether this stays one path segment, however many times a server decodes it."""
    for _ in range(_ENCODING_LAYERS):
        # Some servers drop `;parameters` and spaces before they resolve dots.
        if _LEAVES_SEGMENT.search(segment) or segment.partition(";")[0].strip() in (".", ".."):
            return False
        decoded = unquote(segment)
        if decoded == segment:
            return True
        segment = decoded
    return False


def is_path_template(path: str) -> bool:
    literal = PLACEHOLDER.sub("x", path)
    return (
        len(path) <= limits.PATH_CHARS
        and path.isprintable()
        and path.startswith("/")
        and not path.startswith("//")
        and not set("{}") & set(literal)
        and all(part.isalnum() or is_safe_segment(part) for part in literal.split("/"))
    )


def is_reserved_parameter(name: str) -> bool:
    return unquote(name).strip().lower().startswith("_nyxid_") or overrides_method(name)


def overrides_method(name: str) -> bool:
    """Whether a web framework could read this name as `_method`, and change a POST's method."""
    return bool(_METHOD_OVERRIDE.match(unquote(name)))


def is_credential_header(name: str) -> bool:
    return re.sub(r"[^a-z0-9]", "", name.lower()).endswith(_CREDENTIAL_ENDINGS)


def is_transport_header(name: str) -> bool:
    name = name.lower()
    return (
        not _HEADER_NAME.fullmatch(name)
        or name in _TRANSPORT_HEADERS
        or name.startswith(_TRANSPORT_PREFIXES)
    )


def is_forwarded_header(name: str) -> bool:
    name = name.lower()
    return (
        name in _FORWARDED_HEADERS
        or name.startswith(_FORWARDED_PREFIXES)
        or name in settings.NYXID_EXTRA_FORWARDED_HEADERS
    )


def caller_may_send(name: str) -> bool:
    """Whether a contract may offer this header. If-Match is offered, and refused with advice."""
    if is_credential_header(name) or is_transport_header(name):
        return False
    if name.lower() in ALWAYS_SENT_HEADERS:
        return False
    return is_forwarded_header(name) or name.lower() == "if-match"
