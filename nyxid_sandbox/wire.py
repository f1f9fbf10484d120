"""Shapes and identifiers that every part of the sandbox shares."""

import hashlib
import json
import uuid
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

API_PREFIX = "/api/v1"
PROXY_PREFIX = f"{API_PREFIX}/proxy"
# NyxID routes any segment. Left to itself, aiohttp would find no route for one with a brace.
SEGMENT = "[^/]+"

_ID_NAMESPACE = uuid.UUID("5d0b1f0e-6f0c-4a53-9b0e-2f6f5c1a7d42")


def new_id() -> str:
    return str(uuid.uuid4())


def stable_id(*parts: str) -> str:
    """An opaque id that is the same for the same parts in every run."""
    return str(uuid.uuid5(_ID_NAMESPACE, "\n".join(parts)))


def sha256_hex(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def digest(value: object) -> str:
    return "sha256:" + sha256_hex(json.dumps(value, sort_keys=True))


def fingerprint(credential: str) -> str:
    """Return a short hash that identifies a credential in a journal without revealing it."""
    return sha256_hex(credential)[:16]


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
