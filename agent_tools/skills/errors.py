from typing import Any

from foundation.refusals import Refusal

TELL_MAINTAINER = (
    "Go on without this skill, with nyxid_search_operations or a delegated request, and tell the "
    "service's owner. Your access to the service is not in question."
)


class SkillError(Exception):
    """A load that was tried and failed. What stops one before it is tried is a `Refusal`."""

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


def recoded(code: str, refusal: Refusal) -> Refusal:
    """The same refusal, under the code that a skill's own tool or mode has for it."""
    return Refusal(
        code, refusal.message, refusal.next_action, status=refusal.status_code, **refusal.details
    )
