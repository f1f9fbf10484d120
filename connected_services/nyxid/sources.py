"""Reads one of NyxID's own JSON documents, and converts each failure to a refusal."""

from dataclasses import dataclass
from typing import Any

from connected_services import limits
from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import envelope, retry_after
from connected_services.nyxid.transport import Answer, Body
from foundation.refusals import (
    BadGateway,
    Forbidden,
    RateLimited,
    Refusal,
    Unavailable,
    unauthorized,
)

TRY_LATER = "Nothing was sent to the service. Try again shortly."
NOT_AN_OBJECT = "it is not a whole JSON object"
_SIGN_IN_AGAIN = "Sign out and sign in again. If it goes on, tell an operator."
GET_PROXY_SCOPE = "Use a credential with the `proxy` scope: no service can be called without it."


class ProxyScopeMissing(Forbidden):
    """The credential lacks the `proxy` scope."""


@dataclass(frozen=True)
class Source:
    name: str
    path: str
    max_bytes: int
    unavailable_code: str
    invalid_code: str
    denied_code: str
    when_denied: str
    when_unavailable: str = TRY_LATER

    def read(self, credential: Credential | None = None) -> dict[str, Any]:
        if not isinstance(document := self.fetch(credential).json, dict):
            raise self.invalid(NOT_AN_OBJECT)
        return document

    def fetch(self, credential: Credential | None = None) -> Answer:
        try:
            answer = transport.send(
                "GET",
                self.path,
                headers=credential.headers if credential else {},
                max_bytes=self.max_bytes,
                timeout=limits.NYXID_TIMEOUT,
            )
        except transport.Throttled as error:
            raise self._rate_limited(str(error), error.retry_after) from error
        except transport.TransportError as error:
            raise self.unavailable(str(error)) from error
        if not answer.is_success:
            raise self._refused(answer, credential)
        if answer.body is Body.TOO_LARGE:
            raise self.invalid(f"it is larger than {self.max_bytes} bytes")
        if answer.body is Body.CUT_SHORT:
            raise self.invalid(NOT_AN_OBJECT)
        return answer

    def unavailable(self, reason: str, kind: type[Unavailable] = Unavailable) -> Unavailable:
        refusal = kind(self.unavailable_code, self._outage(reason), self.when_unavailable)
        return refusal.on_pages(next_action=TRY_LATER)

    def invalid(self, reason: str) -> Unavailable:
        message = f"NyxID's {self.name} cannot be used: {reason}."
        refusal = BadGateway(self.invalid_code, message, self.when_unavailable)
        return refusal.on_pages(next_action=TRY_LATER)

    def _rate_limited(self, reason: str, seconds: int) -> RateLimited:
        return RateLimited(
            self.unavailable_code, self._outage(reason), self.when_unavailable, seconds
        ).on_pages(next_action=TRY_LATER)

    def _outage(self, reason: str) -> str:
        return f"NyxID's {self.name} is unavailable. {reason}"

    def _refused(self, answer: Answer, credential: Credential | None) -> Refusal:
        error = envelope(answer)
        reason = f"NyxID answered {answer.status}" + (f": {error.message}" if error else ".")
        if credential and answer.status == 401:
            return unauthorized(reason)
        if credential and answer.status == 403:
            message = f"This credential may not read NyxID's {self.name}. {reason}"
            details: dict[str, Any] = {"credential_kind": credential.kind}
            # NyxID gives this refusal no code of its own.
            denial = (
                ProxyScopeMissing(self.denied_code, message, GET_PROXY_SCOPE, **details)
                if "scope for proxy access" in reason
                else Forbidden(self.denied_code, message, self.when_denied, **details)
            )
            return denial.on_pages(next_action=_SIGN_IN_AGAIN)
        if answer.status == 429:
            return self._rate_limited(reason, retry_after(answer) or 1)
        return self.unavailable(reason, BadGateway)
