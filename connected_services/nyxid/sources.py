"""Reading one of NyxID's own JSON documents, or saying exactly why it cannot be had."""

from dataclasses import dataclass
from typing import Any

from connected_services import limits
from connected_services.nyxid import transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import envelope, retry_after
from connected_services.nyxid.transport import Answer, Body
from foundation.refusals import Refusal, Unauthorized

TRY_LATER = "Nothing was sent to the service. Try again shortly."
GET_PROXY_SCOPE = "Use a credential with the `proxy` scope: no service can be called without it."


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
        try:
            answer = transport.send(
                "GET",
                self.path,
                headers=credential.headers if credential else {},
                max_bytes=self.max_bytes,
                timeout=limits.NYXID_TIMEOUT,
            )
        except transport.Throttled as error:
            raise self.unavailable(str(error), status=503, retry_after=error.retry_after) from error
        except transport.TransportError as error:
            raise self.unavailable(str(error), status=503) from error
        if not answer.is_success:
            raise self._refused(answer, credential)
        if answer.body is Body.TOO_LARGE:
            raise self.invalid(f"it is larger than {self.max_bytes} bytes")
        if not isinstance(answer.json, dict):
            raise self.invalid("it is not a whole JSON object")
        return answer.json

    def unavailable(self, reason: str, *, status: int, **details: Any) -> Refusal:
        message = f"NyxID's {self.name} is unavailable. {reason}"
        return Refusal(
            self.unavailable_code, message, self.when_unavailable, status=status, **details
        )

    def invalid(self, reason: str) -> Refusal:
        message = f"NyxID's {self.name} cannot be used: {reason}."
        return Refusal(self.invalid_code, message, self.when_unavailable, status=502)

    def _refused(self, answer: Answer, credential: Credential | None) -> Refusal:
        error = envelope(answer)
        reason = f"NyxID answered {answer.status}" + (f": {error.message}" if error else ".")
        if credential and answer.status == 401:
            return Unauthorized(reason)
        if credential and answer.status == 403:
            return Refusal(
                self.denied_code,
                f"This credential may not read NyxID's {self.name}. {reason}",
                GET_PROXY_SCOPE if "scope for proxy access" in reason else self.when_denied,
                status=403,
                credential_kind=credential.kind,
            )
        if answer.status == 429:
            return self.unavailable(reason, status=503, retry_after=retry_after(answer) or 1)
        return self.unavailable(reason, status=502)
