"""The file that holds the world. It is rewritten before each change is acknowledged."""

import json
import secrets
from datetime import datetime
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.saving import accounts, relay
from nyxid_sandbox.saving.services import SavedServices
from nyxid_sandbox.state import damaged, write_whole
from nyxid_sandbox.world import World

NAME = "world"
FORMAT = 1
NONCE_BYTES = 12


class WorldFile:
    """Make it once the world has its demo and declared services, and nothing else."""

    def __init__(self, directory: Path, world: World) -> None:
        self._path, self._world = directory / NAME, world
        self._services = SavedServices(world)
        # It holds services' credentials and broker bindings, which no file should show as text.
        self._cipher = AESGCM(bytes.fromhex(world.state.derive("world file")))
        self._written = b""

    def load(self) -> None:
        try:
            sealed = self._path.read_bytes()
        except FileNotFoundError:
            return
        except OSError as error:
            raise SetupError(f"cannot read {self._path}: {error.strerror}") from error
        try:
            text = self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
        except (InvalidTag, ValueError) as error:
            raise damaged(self._path) from error
        saved = json.loads(text)
        if saved["format"] != FORMAT:
            raise SetupError(f"{self._path} is from a newer version; upgrade, or delete it")
        accounts.load(self._world, saved["accounts"])
        self._services.load(saved["services"])
        relay.load(self._world, saved["relay"])

    def save(self) -> None:
        saved = {
            "format": FORMAT,
            "accounts": accounts.dump(self._world),
            "services": self._services.dump(),
            "relay": relay.dump(self._world.relay),
        }
        text = json.dumps(saved, default=_as_json).encode()
        if text != self._written:
            nonce = secrets.token_bytes(NONCE_BYTES)
            write_whole(self._path, nonce + self._cipher.encrypt(nonce, text, None))
            self._written = text

    @web.middleware
    async def save_changes(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        finally:
            # A refusal can change something too, as a reused refresh token ends its session.
            if request.method not in ("GET", "HEAD", "OPTIONS"):
                self.save()


def _as_json(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    # A dataclass, otherwise.
    return value.isoformat() if isinstance(value, datetime) else vars(value)
