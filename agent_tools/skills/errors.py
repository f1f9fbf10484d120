from typing import Any

from foundation.refusals import Refusal

TELL_MAINTAINER = (
    "Go on without this skill, with nyxid_search_operations or a delegated request, and tell the "
    "service's owner. Your access to the service is not in question."
)


class SkillError(Exception):
    """A failure while loading a skill. An error before any request is sent is a `Refusal`."""

    def __init__(
        self, code: str, message: str, next_action: str = TELL_MAINTAINER, **details: Any
    ) -> None:
        super().__init__(message)
        self.code, self.next_action, self.details = code, next_action, details

    def document(self) -> dict[str, Any]:
        return {
            "loaded": False,
            "error": self.code,
            "message": str(self),
            "next_action": self.next_action,
            **self.details,
        }


def with_code(code: str, refusal: Refusal) -> Refusal:
    """Return a copy of a refusal with another error code."""
    return Refusal(
        code, refusal.message, refusal.next_action, status=refusal.status_code, **refusal.details
    )
