"""Reading an export and a key file, and writing the key file."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from connected_services import limits
from connected_services.audit_chain import lines
from connected_services.audit_chain.lines import Line

Keys = Mapping[str, Ed25519PublicKey]

_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")


class Unreadable(Exception):
    """The file cannot be checked at all."""


class Read(NamedTuple):
    number: int
    # Both are empty if the line is not a JSON object that has a canonical form.
    line: Line
    hash: str


def key_file(keys: Keys) -> str:
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return "".join(key.public_bytes(*form).decode() for key in keys.values())


def read_keys(path: Path) -> Keys:
    with _open_text(path) as file:
        text = file.read(limits.KEY_FILE_CHARS + 1)
    if len(text) > limits.KEY_FILE_CHARS or not (blocks := _PEM.findall(text)):
        raise Unreadable(f"{path} is not a key file, as `aevatar audit public-key` prints one.")
    if len(blocks) != text.count("BEGIN PUBLIC KEY"):
        raise Unreadable(f"{path} holds a public key that is cut short.")
    return {lines.key_id(key): key for key in (_load_key(block, path) for block in blocks)}


def read_export(path: Path) -> Iterator[Read]:
    """Parse each line of an export that is not blank."""
    with _open_text(path) as file:
        for number, text in enumerate(iter(lambda: file.readline(limits.LINE_CHARS + 1), ""), 1):
            if len(text) > limits.LINE_CHARS:
                raise Unreadable(
                    f"Line {number} of {path} has over {limits.LINE_CHARS} characters, "
                    "which no line of an export does."
                )
            if text.strip():
                yield _parse(number, text)


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open("rb") as file:
            # PowerShell saves a command's output as UTF-16.
            encoding = json.detect_encoding(file.peek(4))
            # A damaged byte then shows as a change to its line.
            yield io.TextIOWrapper(file, encoding, errors="replace")
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror}.") from error


def _load_key(block: str, path: Path) -> Ed25519PublicKey:
    try:
        key = serialization.load_pem_public_key(block.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise Unreadable(f"{path} holds a public key that is damaged.") from None
    if not isinstance(key, Ed25519PublicKey):
        raise Unreadable(f"{path} holds a key that is not Ed25519, so it is no audit key.")
    return key


def _parse(number: int, text: str) -> Read:
    try:
        line = json.loads(text, object_pairs_hook=_reject_repeated_keys, parse_float=_number)
        if isinstance(line, dict):
            return Read(number, line, lines.sha256(lines.canonical(line)))
    except (ValueError, RecursionError):
        pass
    return Read(number, {}, "")


def _number(text: str) -> int | float:
    # RFC 8785's canonical JSON writes 1.0 as 1.
    return int(number) if (number := float(text)).is_integer() else number


def _reject_repeated_keys(pairs: list[tuple[str, Any]]) -> Line:
    # With a repeated key, another parser could keep a value that was never signed.
    if len(line := dict(pairs)) != len(pairs):
        raise ValueError("A name is repeated.")
    return line
