"""The data folder and the secrets generated into it, all readable by their owner only."""

import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from aevatar_site.settings import environment

MIN_SECRET_KEY_LENGTH = 32


def prepare() -> Path:
    # AEVATAR_DATA_DIR: The data folder.
    folder = Path(environment.text("AEVATAR_DATA_DIR", ".data")).expanduser().resolve()
    with as_configuration_error(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that already holds files may be shared, so its mode is not ours to change.
        if folder.stat().st_uid == os.geteuid() and not any(folder.iterdir()):
            folder.chmod(0o700)
    return folder


def secret_key(folder: Path) -> str:
    # SECRET_KEY [generated]: Django's signing key, of 32 characters or more. It cannot be rotated.
    key, source = _secret("SECRET_KEY", folder, lambda: secrets.token_urlsafe(48))
    if len(key) < MIN_SECRET_KEY_LENGTH:
        raise ImproperlyConfigured(
            f"{source} must be at least {MIN_SECRET_KEY_LENGTH} characters long."
        )
    return key


def vault_keys(folder: Path) -> list[str]:
    """Return the vault's Fernet keys, newest first."""
    # VAULT_KEYS [generated]: Comma-separated Fernet keys. The first encrypts, and all decrypt.
    listed, source = _secret("VAULT_KEYS", folder, lambda: Fernet.generate_key().decode())
    keys = [key.strip() for key in listed.split(",")]
    try:
        for key in keys:
            Fernet(key)
    except ValueError:
        raise ImproperlyConfigured(
            f"{source} must be comma-separated Fernet keys (32 bytes in URL-safe base64)."
        ) from None
    return keys


@contextmanager
def as_configuration_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {path}: {error.strerror}. Check AEVATAR_DATA_DIR."
        ) from error


def _secret(name: str, folder: Path, generate: Callable[[], str]) -> tuple[str, str]:
    """Return a secret, and where it came from in words that fit an error message."""
    if value := environment.text(name):
        return value, name
    path = folder / name.lower()
    with as_configuration_error(path):
        if not path.exists():
            _create_once(path, generate())
        return path.read_text(errors="replace").strip(), f"{name} in {path}"


def _create_once(path: Path, content: str) -> None:
    # A link appears whole and never replaces a file, so racing processes agree on one secret.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        print(content, file=draft, flush=True)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
