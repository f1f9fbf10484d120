from typing import Any

from rest_framework.exceptions import APIException


class Refusal(APIException):
    """An error with a code and a next action, raised before anything is sent to the proxy."""

    def __init__(
        self, code: str, message: str, next_action: str, *, status: int = 400, **details: Any
    ) -> None:
        super().__init__(message, code)
        self.code = code
        self.message = message
        self.next_action = next_action
        self.status_code = status
        self.details = details

    def document(self) -> dict[str, Any]:
        document = {"code": self.code, "message": self.message, "next_action": self.next_action}
        return {**document, "details": self.details} if self.details else document


class Unauthorized(Refusal):
    """The caller's credential is missing, invalid or expired."""

    def __init__(self, message: str) -> None:
        next_action = "Get a valid access token or Agent Key from NyxID and call again."
        super().__init__("NYXID_UNAUTHORIZED", message, next_action, status=401)


class Forbidden(Refusal):
    """The caller is known, and may not do this."""

    def __init__(self, code: str, message: str, next_action: str, **details: Any) -> None:
        super().__init__(code, message, next_action, status=403, **details)


class Unavailable(Refusal):
    """Something that the request depends on has failed, so a later attempt may succeed."""

    def __init__(
        self, code: str, message: str, next_action: str, *, status: int = 503, **details: Any
    ) -> None:
        super().__init__(code, message, next_action, status=status, **details)


class RateLimited(Unavailable):
    """The rate limit of a server that the request depends on is used up."""

    def __init__(self, code: str, message: str, next_action: str, retry_after: int) -> None:
        super().__init__(code, message, next_action, retry_after=retry_after)
        self.retry_after = retry_after


def invalid_arguments(message: str, **details: Any) -> Refusal:
    return Refusal("invalid_arguments", message, "Correct the arguments and call again.", **details)


def too_many(code: str, message: str, next_action: str, retry_after: int = 1) -> Refusal:
    return Refusal(code, message, next_action, status=429, retry_after=retry_after)
