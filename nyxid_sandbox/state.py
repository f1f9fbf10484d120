"""The two secrets that outlive a run: a seed for the demo's keys, and the signing key."""

import hmac
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from nyxid_sandbox.errors import SetupError

SEED_FILE = "seed"
SIGNING_KEY_FILE = "signing-key.pem"
SEED_BYTES = 32


def new_signing_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass(frozen=True, repr=False)
class State:
    seed: bytes
    signing_key: rsa.RSAPrivateKey

    @classmethod
    def temporary(cls) -> Self:
        return cls(_new_seed(), new_signing_key())

    @classmethod
    def kept_in(cls, directory: Path) -> Self:
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            seed = _read_or_create(directory / SEED_FILE, _new_seed)
            pem = _read_or_create(directory / SIGNING_KEY_FILE, _new_pem)
        except OSError as error:
            raise SetupError(f"cannot keep state in {directory}: {error.strerror}") from error
        if len(seed) != SEED_BYTES:
            raise damaged(directory / SEED_FILE)
        try:
            key = serialization.load_pem_private_key(pem, password=None)
        except (ValueError, TypeError) as error:
            raise damaged(directory / SIGNING_KEY_FILE) from error
        if not isinstance(key, rsa.RSAPrivateKey):
            raise damaged(directory / SIGNING_KEY_FILE)
        return cls(seed, key)

    def derive(self, purpose: str) -> str:
        """Derive 64 secret hex digits from the seed, the same each time for one purpose."""
        return hmac.new(self.seed, purpose.encode(), "sha256").hexdigest()


def _new_seed() -> bytes:
    return secrets.token_bytes(SEED_BYTES)


def _new_pem() -> bytes:
    return new_signing_key().private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )


def _read_or_create(path: Path, create: Callable[[], bytes]) -> bytes:
    if not path.exists():
        write_whole(path, create())
    return path.read_bytes()


def write_whole(path: Path, content: bytes) -> None:
    """Replace a private file, so that a crash leaves either its old content or the new."""
    partial = path.with_name(f"{path.name}.partial")
    with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def damaged(path: Path) -> SetupError:
    return SetupError(f"{path} is damaged; delete it to have a new one made")
