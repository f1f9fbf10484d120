"""Validates and encodes request paths, so that none can escape its service."""

import re
from urllib.parse import quote, unquote_to_bytes

from connected_services import limits, wire

# Left as written because APIs route on them (`:batchGet`, `@me`, `items(1)`). `;` is not among
# them: some servers would cut the segment there and see another route than the rules did.
_LITERAL = "!$&'()*+,:=@"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/", re.IGNORECASE)


class UnsafePath(ValueError):
    pass


def relative_path(path: str) -> str:
    """Validate a caller's path, and normalise its percent-encoding."""
    if _SCHEME.match(path) or path.startswith("//"):
        raise UnsafePath("must be a path inside the service, not a URL")
    if "?" in path or "#" in path:
        raise UnsafePath("must not hold `?` or `#`; give query parameters in `query`")
    if not path.strip("/ "):
        raise UnsafePath("must name something inside the service")
    return _checked(_encode_literal(path))


def fill_template(template: str, values: dict[str, str]) -> str:
    """Fill a path template, encoding each value so that it stays in one segment."""
    parts = wire.PLACEHOLDER.split(template)
    parts[::2] = map(_encode_literal, parts[::2])
    parts[1::2] = (quote(values[name], safe=",@") for name in parts[1::2])
    return _checked("".join(parts))


def is_slot_value(value: str) -> bool:
    # `${` is an expression that its author forgot to fill in.
    return bool(value.strip()) and "${" not in value and wire.is_safe_segment(value)


def _encode_literal(text: str) -> str:
    return "/".join(quote(unquote_to_bytes(part), safe=_LITERAL) for part in text.split("/"))


def _checked(path: str) -> str:
    # A trailing slash stays: to many APIs it is a different route.
    path = re.sub("/+", "/", f"/{path}")
    if len(path) > limits.PATH_CHARS:
        raise UnsafePath(f"must be at most {limits.PATH_CHARS} characters once encoded")
    if not all(map(wire.is_safe_segment, path.split("/"))):
        raise UnsafePath(
            "must not hold a `.` or `..` segment, a backslash, a control character, "
            "or an encoded `/`, `?` or `#`"
        )
    return path
