"""The request and reply that pass between the proxy and a provider."""

import json
from dataclasses import dataclass, field
from typing import Self

from yarl import URL

from nyxid_sandbox.wire import Json


@dataclass(frozen=True)
class ProviderRequest:
    method: str
    url: URL
    headers: dict[str, str]
    body: bytes

    def describe(self) -> Json:
        return {
            "method": self.method,
            "path": self.url.raw_path,
            "query": self.url.raw_query_string,
            "headers": self.headers,
            "body": self.body.decode(errors="replace"),
        }


@dataclass(frozen=True)
class Reply:
    """A provider's response. Header names are lower case, here and in requests."""

    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    drip_seconds: float = 0
    cut_after_bytes: int | None = None

    @classmethod
    def of_json(cls, document: object, status: int = 200) -> Self:
        return cls(status, {"content-type": "application/json"}, json.dumps(document).encode())
