"""How an export's lines are hashed and signed. Seals are stored, so none of this may change."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

FORMAT = "aevatar.audit.v1"

Line = dict[str, Any]


@dataclass(frozen=True)
class Period:
    """From `since` up to, but not including, `until`. Both are written as `timestamp` does."""

    since: str | None = None
    until: str | None = None

    def __contains__(self, time: str) -> bool:
        return (not self.since or self.since <= time) and (not self.until or time < self.until)


def timestamp(moment: datetime) -> str:
    """Format a time at a fixed width, so that the strings sort chronologically."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def row(columns: Mapping[str, Any]) -> Line:
    """Convert an audit row to its export line."""
    # Empty columns are left out, so adding a column does not change the hashes of earlier rows.
    filled = {name: _plain(value) for name, value in columns.items() if value not in (None, "")}
    return {"type": "row", **filled}


def canonical(line: Line) -> bytes:
    return rfc8785.dumps(line)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def key_id(key: Ed25519PublicKey) -> str:
    return sha256(key.public_bytes_raw())[:16]


def signed(line: Line, key: Ed25519PrivateKey) -> Line:
    line = {**line, "key": key_id(key.public_key())}
    return {**line, "signature": key.sign(canonical(line)).hex()}


def is_signed_by(line: Line, key: Ed25519PublicKey) -> bool:
    covered = {name: value for name, value in line.items() if name != "signature"}
    try:
        key.verify(bytes.fromhex(line["signature"]), canonical(covered))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return True


def entries(seal: Line) -> list[tuple[int, str, str]]:
    """The id, time and hash of each row that a seal lists. A tampered seal may hold anything."""
    listed = seal.get("rows")
    found = []
    for entry in listed if isinstance(listed, list) else ():
        match entry:
            case [int(row_id), str(time), str(row_hash)]:
                found.append((row_id, time, row_hash))
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return timestamp(value)
    return str(value) if isinstance(value, UUID) else value
