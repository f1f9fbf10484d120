"""A run's inputs, outputs, errors and credential: encrypted, and each value stored once."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils import timezone

from connected_services import vault
from connected_services.kept_credentials import KeptCredential
from foundation.text import one_line
from workflows import limits
from workflows.language.items import Joined

if TYPE_CHECKING:
    from workflows.models import Run

# Starts a value that is stored as the JSON of its items. No UTF-8 text has this byte.
_ITEMS = b"\xff"


def store(run: Run, texts: list[str]) -> list[str]:
    """Store the texts, and return a reference to each. The caller saves the run."""
    contents = {secrets.token_hex(8): encode(text) for text in texts}
    vault.put_all({_name(run, ref): content for ref, content in contents.items()})
    run.stored_bytes += sum(map(len, contents.values()))
    if len(texts) == 1:
        run.last_value = next((ref, decode(content)) for ref, content in contents.items())
    return list(contents)


def store_error(run: Run, error: str) -> str:
    """Store an error message in the vault, because it often quotes the run's data."""
    return store(run, [one_line(error, limits.ERROR_CHARS)])[0] if error else ""


def load(run: Run, ref: str) -> str | None:
    """Return a stored value, or None if it is missing or has expired."""
    if run.last_value[0] != ref:
        content = vault.get(_name(run, ref)) if ref else None
        run.last_value = ref, None if content is None else decode(content)
    return run.last_value[1]


def load_all(run: Run, refs: Iterable[str]) -> dict[str, str]:
    found = vault.get_all({_name(run, ref) for ref in refs if ref})
    return {name.rpartition(":")[2]: decode(content) for name, content in found.items()}


def copy(source: Run, run: Run, refs: Iterable[str]) -> bool:
    """Copy values under the same references, or return False. The caller saves the run."""
    size = vault.copy_all({_name(source, ref): _name(run, ref) for ref in refs if ref})
    run.stored_bytes += size or 0
    return size is not None


def encode(value: str) -> bytes:
    if isinstance(value, Joined):
        return _ITEMS + json.dumps(_as_lists(value), ensure_ascii=False).encode(errors="replace")
    return value.encode(errors="replace")


def decode(content: bytes) -> str:
    if content.startswith(_ITEMS):
        return _from_lists(json.loads(content.removeprefix(_ITEMS)))
    return content.decode()


def as_loaded(value: str) -> str:
    """Return a value as a later step would find it, without storing it."""
    return decode(encode(value))


def credential(run: Run) -> KeptCredential:
    return KeptCredential(_name(run, "credential"), run.invoker, run.caller)


def start_retention(run: Run) -> None:
    """Drop the run's credential, and set its values to expire after the retention period."""
    credential(run).drop()
    vault.keep_all_until(_name(run, ""), timezone.now() + settings.PAYLOAD_RETENTION)


def _as_lists(value: str) -> Any:
    return list(map(_as_lists, value.items)) if isinstance(value, Joined) else value


def _from_lists(value: Any) -> str:
    return value if isinstance(value, str) else Joined(map(_from_lists, value))


def _name(run: Run, ref: str) -> str:
    return f"run:{run.pk}:{ref}"
