"""Authorization codes."""

import secrets
import time
from dataclasses import dataclass, field

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.wire import Json

CODE_SECONDS = 300


@dataclass(kw_only=True)
class Authorization:
    """What an authorization code stands for: the grant, and the values needed to redeem it."""

    account: Account
    client_id: str
    redirect_uri: str
    code_challenge: str
    nonce: str | None
    grant: Json
    redeemed: bool = False
    expires_at: float = field(default_factory=lambda: time.monotonic() + CODE_SECONDS)


class AuthorizationCodes:
    def __init__(self) -> None:
        self._by_code: dict[str, Authorization] = {}

    def issue(self, authorization: Authorization) -> str:
        self._forget_expired()
        code = secrets.token_urlsafe(32)
        self._by_code[code] = authorization
        return code

    def find(self, code: str) -> Authorization | None:
        self._forget_expired()
        return self._by_code.get(code)

    def _forget_expired(self) -> None:
        while self._by_code:
            code, oldest = next(iter(self._by_code.items()))
            if oldest.expires_at > time.monotonic():
                return
            del self._by_code[code]
