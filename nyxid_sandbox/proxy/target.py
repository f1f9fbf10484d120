"""Reads the address of a proxied call."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, unquote_plus

from yarl import URL

from nyxid_sandbox.wire import PROXY_PREFIX

SLUG_PREFIX = f"{PROXY_PREFIX}/s/"
VIA = "_nyxid_via"
MAX_NESTED_ENCODINGS = 16

_FORBIDDEN = re.compile(r"[\\\x00?#]|//|%2f|(\A|/)\.\.?(/|\Z)", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    """The path and the query stay encoded exactly as they arrived."""

    slug: str
    path: str
    query: str
    via: str | None

    @classmethod
    def parse(cls, raw_target: str) -> Self:
        route, _, query = raw_target.partition("?")
        slug, _, path = route.removeprefix(SLUG_PREFIX).partition("/")
        vias, forwarded = [], []
        for pair in query.split("&"):
            name, _, value = pair.partition("=")
            if unquote_plus(name) == VIA:
                vias.append(unquote_plus(value))
            else:
                forwarded.append(pair)
        return cls(unquote(slug), f"/{path}", "&".join(forwarded), vias[0] if vias else None)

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
        return URL.build(
            scheme=base_url.scheme,
            authority=base_url.raw_authority,
            path=base_url.raw_path.rstrip("/") + self.path,
            query_string=self.query,
            encoded=True,
        )
