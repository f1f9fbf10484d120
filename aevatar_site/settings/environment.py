"""Read environment variables. An error names the variable and never repeats its value."""

import math
import os
import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

# So that `aevatar doctor` can tell what a misspelt variable was meant to be.
NAMES_READ: set[str] = set()

_SCHEME = r"[A-Za-z0-9][A-Za-z0-9+.-]*://"


def text(name: str, default: str = "") -> str:
    """Return the variable's value; a blank one counts as unset."""
    NAMES_READ.add(name)
    return os.environ.get(name, "").strip() or default


def flag(name: str, *, default: bool = False) -> bool:
    value = text(name, str(default)).lower()
    if value not in ("true", "false", "1", "0"):
        raise ImproperlyConfigured(f"{name} must be true or false.")
    return value in ("true", "1")


def choice(name: str, choices: Collection[str], default: str) -> str:
    value = text(name, default).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}.")
    return value


def count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number, 1 or more.")
    return int(value)


def cap(name: str, default: int) -> int | None:
    """Return a count, or None for a limit that is turned off."""
    value = text(name, str(default))
    if value.lower() == "off":
        return None
    if not value.isdecimal() or not 1 <= int(value) <= 10**9:
        raise ImproperlyConfigured(f"{name} must be a whole number from 1 to 1000000000, or off.")
    return int(value)


def seconds(name: str, default: float) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number of seconds above zero.")
    return value


def number(name: str, lowest: float, highest: float) -> float | None:
    """Return a number within the bounds, or None if the variable is unset."""
    if not (value := text(name)):
        return None
    with suppress(ValueError):
        if lowest <= float(value) <= highest:
            return float(value)
    raise ImproperlyConfigured(f"{name} must be a number from {lowest} to {highest}.")


def url(name: str, default: str = "", schemes: Collection[str] = ("http", "https")) -> str:
    """Return a URL that names a host, without its trailing slash."""
    value = text(name, default).rstrip("/")
    if value and not _is_url(value, schemes):
        shapes = " or ".join(f"{scheme}://HOST[:PORT]" for scheme in schemes)
        raise ImproperlyConfigured(f"{name} must be a URL of the form {shapes}.")
    return value


def origin(name: str, default: str) -> str:
    value = url(name, default)
    parts = urlsplit(value)
    if parts.path or parts.query or parts.fragment or "@" in parts.netloc:
        raise ImproperlyConfigured(f"{name} must be a scheme, host and port, and nothing more.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def origins(name: str) -> frozenset[str]:
    """Return origins as a browser writes them. Any scheme is allowed, for browser extensions."""
    listed = filter(None, (each.strip().lower() for each in text(name).split(",")))
    found = frozenset(each.removesuffix("/") for each in listed)
    if not all(re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/?#@*\s]+", each) for each in found):
        raise ImproperlyConfigured(f"{name} must be comma-separated SCHEME://HOST[:PORT] origins.")
    return frozenset(re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", o) for o in found)


def service_urls(name: str) -> tuple[str, ...]:
    """Return URLs. One may hold commas, so a comma separates only before a scheme."""
    found = tuple(filter(None, re.split(rf",?\s+|,(?={_SCHEME})", text(name))))
    for position, each in enumerate(found, 1):
        if not re.match(_SCHEME, each):
            raise ImproperlyConfigured(f"Entry {position} of {name} must start with SCHEME://.")
    return found


def redis_url(name: str) -> str:
    value = url(name, schemes=("redis", "rediss"))
    database = urlsplit(value).path.removeprefix("/")
    if database and not database.isdecimal():
        raise ImproperlyConfigured(f"{name} may end in a database number, but in no other path.")
    return value


def _is_url(value: str, schemes: Collection[str]) -> bool:
    try:
        parts = urlsplit(value)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
