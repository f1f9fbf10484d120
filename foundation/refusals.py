from dataclasses import dataclass
from typing import Any, Self

from rest_framework.exceptions import APIException, ErrorDetail


@dataclass(frozen=True)
class Link:
    label: str
    path: str


@dataclass(frozen=True)
class Wording:
    """A refusal as a page shows it: no field names, routes or codes."""

    message: str
    next_action: str
    # The page on which a person can go on.
    link: Link | None = None

    def __str__(self) -> str:
        return f"{self.message} {self.next_action}"


class Refusal(APIException):
    """An error with a code and a next action, raised before anything is sent to the proxy.

    Code decides by a refusal's type, and only the HTTP edge reads its status. So where a status
    has a subclass here, raise that subclass.

    `message` and `next_action` are for programs. Pages show `wording`, which is the same text
    unless `on_pages` gave another.
    """

    status_code = 400

    def __init__(
        self,
        code: str,
        message: str,
        next_action: str,
        *,
        status: int | None = None,
        **details: Any,
    ) -> None:
        super().__init__(message, code)
        self.code = code
        self.message = message
        self.next_action = next_action
        self.status_code = status or self.status_code
        self.details = details
        self.wording = Wording(message, next_action)

    def on_pages(self, message: str = "", next_action: str = "", link: Link | None = None) -> Self:
        """Give a person's words for the parts that are written for programs."""
        shown = self.wording
        self.wording = Wording(
            message or shown.message, next_action or shown.next_action, link or shown.link
        )
        return self

    def naming_its_code(self) -> Self:
        """Start the message with the code, where Aevatar's clients look for it."""
        self.message = f"{self.code}: {self.message}"
        self.detail = ErrorDetail(self.message, self.code)
        return self

    def document(self) -> dict[str, Any]:
        details = {"details": self.details} if self.details else {}
        return {
            "code": self.code,
            "message": self.message,
            **details,
            "next_action": self.next_action,
        }


class InvalidArguments(Refusal):
    """A call's arguments cannot be made into a request."""


class Unauthorized(Refusal):
    """The caller's credential is missing, invalid or expired."""

    status_code = 401


class Forbidden(Refusal):
    """The caller is known, and may not do this."""

    status_code = 403


class TooManyRequests(Refusal):
    """The caller has reached one of this gateway's own limits."""

    status_code = 429


class Unavailable(Refusal):
    """Something that the request depends on has failed, so a later attempt may succeed."""

    status_code = 503


class BadGateway(Unavailable):
    """A server that the request depends on was reached, and gave no usable answer."""

    status_code = 502


class RateLimited(Unavailable):
    """The rate limit of a server that the request depends on is used up."""

    def __init__(self, code: str, message: str, next_action: str, retry_after: int) -> None:
        super().__init__(code, message, next_action, retry_after=retry_after)
        self.retry_after = retry_after


def invalid_arguments(message: str, **details: Any) -> InvalidArguments:
    next_action = "Correct the arguments and call again."
    refusal = InvalidArguments("invalid_arguments", message, next_action, **details)
    return refusal.on_pages(next_action="Correct it, and try again.")


def unauthorized(message: str) -> Unauthorized:
    next_action = "Get a valid access token or Agent Key from NyxID and call again."
    refusal = Unauthorized("NYXID_UNAUTHORIZED", message, next_action)
    return refusal.on_pages(next_action="Sign out, sign in again, and try once more.")


def too_many(code: str, message: str, next_action: str, retry_after: int = 1) -> TooManyRequests:
    return TooManyRequests(code, message, next_action, retry_after=retry_after)
