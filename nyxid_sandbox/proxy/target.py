"""Parses the URL of a proxied call."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote, unquote_plus

from aiohttp import web
from yarl import URL

from nyxid_sandbox.wire import PROXY_PREFIX

SLUG_PREFIX = f"{PROXY_PREFIX}/s/"
VIA = "_nyxid_via"
MAX_NESTED_ENCODINGS = 16

_FORBIDDEN = re.compile(r"[\\\x00?#]|//|%2f|(\A|/)\.\.?(/|\Z)", re.IGNORECASE)
# What the URL standard leaves alone in a path and in a query, drops anywhere, and trims at the end.
_KEPT_IN_PATH = "!$%&'()*+,/:;=@[]^|"
_KEPT_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
_DROPPED = str.maketrans("", "", "\t\n\r")
_TRIMMED = "".join(map(chr, range(0x21)))


@dataclass(frozen=True)
class Target:
    """A proxied call's service, path and query. The last two keep their original encoding."""

    slug: str
    path: str
    query: str
    via: str | None
    # The service's root is the slug alone. With a slash after it, NyxID matches another route.
    is_misrouted: bool

    @classmethod
    def parse(cls, raw_target: str) -> Self:
        route, _, query = raw_target.partition("?")
        slug, slash, path = route.removeprefix(SLUG_PREFIX).partition("/")
        vias, forwarded = [], []
        for pair in query.split("&"):
            name, _, value = pair.partition("=")
            if unquote_plus(name) == VIA:
                vias.append(unquote_plus(value))
            else:
                forwarded.append(pair)
        via = vias[0] if vias else None
        return cls(unquote(slug), f"/{path}", "&".join(forwarded), via, bool(slash and not path))

    def has_valid_path(self) -> bool:
        path = self.path
        for _ in range(MAX_NESTED_ENCODINGS):
            if _FORBIDDEN.search(path):
                return False
            if (decoded := unquote(path)) == path:
                return True
            path = decoded
        return False

    def url_under(self, base_url: URL) -> URL:
        """Build the provider's URL for this call."""
        # NyxID decodes the path and parses the result as a URL, so `%2541` arrives as `%41`.
        try:
            path = unquote(self.path, errors="strict")
        except UnicodeError as error:
            raise web.HTTPBadRequest(text="The path is not UTF-8") from error
        path = (path if self.query else path.rstrip(_TRIMMED)).translate(_DROPPED)
        return URL.build(
            scheme=base_url.scheme,
            authority=base_url.raw_authority,
            path=base_url.raw_path.rstrip("/") + quote(path, _KEPT_IN_PATH),
            query_string=quote(self.query, _KEPT_IN_QUERY, errors="surrogateescape"),
            encoded=True,
        )
