"""Values that databases, encoders and parsers are known to choke on, and where to put them."""

import base64
import re
from urllib.parse import quote


def _cursor(query):
    return base64.b64encode(query.encode()).decode()


TEXTS = [
    "",
    " ",
    "a\x00b",
    "\ud800",
    "a\r\nb: c",
    "%00%ff%",
    "../..",
    "²٣",
    "İß\u202e\U0010ffff",
    "x" * 300,
    # Too long for a PostgreSQL index, even when it is compressed.
    "".join(chr(0x4E00 + n * n % 20_011) for n in range(3000)),
    "9" * 30,
    "9" * 5000,
    "0001-01-01T00:00:00+23:59",
    "9999-12-31T23:59:59-23:59",
    "${json(",
    "[[" * 500,
    "a " * 1500,
    "1," * 1500,
]
NUMBERS = [-1, 2**31, 2**53, 2**63, -(2**63) - 1, 10**400, 0.5, 1e308]
SHAPES = [None, True, [], [None], [[]], {}, {"\x00": "\x00"}, {"": {"": 2**64}}]
# A serializer runs a field's other validators even on a text that is too long.
HUGE_TEXTS = ["?" * 1_000_000, "{" * 1_000_000, "a" + " " * 1_000_000 + "a"]
HUGE_SHAPES = [[0] * 300_000, dict.fromkeys(map(str, range(100_000)))]
IN_A_BODY = TEXTS + HUGE_TEXTS + NUMBERS + SHAPES + HUGE_SHAPES
CURSORS = [
    _cursor(query)
    for query in (
        "p=x",
        "p=%00",
        f"p={10**30}",
        f"o={10**30}",
        "o=5&r=1&p=0001-01-01T00:00:00%2B23:59",
        "p=9999-12-31T23:59:59-23:59",
    )
]
IN_A_FORM = [*TEXTS, "-1", "1e999", "NaN", "9999-12-31T23:59", "0001-01-01T00:00", "[" * 5000]
IN_A_URL = TEXTS + CURSORS


def places(value, above=()):
    """The path to a value, and to everything inside it."""
    yield above
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*above, key))


def replaced(value, place, replacement):
    if not place:
        return replacement
    key, *rest = place
    copy = value.copy()
    copy[key] = replaced(value[key], rest, replacement) if rest else replacement
    return copy


def sample(random, spoilings, most):
    """In a random order. All of them if `most` is None."""
    return random.sample(spoilings, len(spoilings))[:most]


def escaped(value):
    # Dots too, or the client would resolve `..` and ask another route.
    return quote(str(value), safe="", errors="surrogatepass").replace(".", "%2E")


def query_string(fields):
    return "&".join(f"{escaped(name)}={escaped(value)}" for name, value in fields.items())


def fits_a_header(text):
    """HTTP clients send no other."""
    return bool(re.fullmatch(r"[!-~\x80-\xff]([ -~\x80-\xff]*[!-~\x80-\xff])?", text))
