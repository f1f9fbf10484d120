"""The reasons why a call site cannot be bound."""

from dataclasses import asdict, dataclass
from typing import Any

from connected_services.nyxid.catalog import is_catalog_failure
from connected_services.nyxid.sources import GET_PROXY_SCOPE, ProxyScopeMissing
from foundation.refusals import Refusal, Unauthorized, Unavailable, Wording

SOURCE_UNAVAILABLE = "NYXID_SOURCE_UNAVAILABLE"


@dataclass(frozen=True)
class Blocker:
    status: str
    code: str
    message: str
    next_action: str
    call_site_id: str = ""
    # The child workflow that it is in, if any, and where.
    workflow: str = ""
    line: int | None = None
    column: int | None = None
    # Replaces a next action that is written for programs.
    on_pages: str = ""

    @property
    def wording(self) -> Wording:
        return Wording(self.message, self.on_pages or self.next_action)

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "on_pages"}


class Blocked(Exception):
    def __init__(
        self, status: str, code: str, message: str, next_action: str, on_pages: str = ""
    ) -> None:
        self.blocker = Blocker(status, code, message, next_action, on_pages=on_pages)


def unreadable(refusal: Refusal) -> Blocked:
    # An older NyxID, or a delegation token, never gives the catalog, however often it is asked.
    otherwise = (
        " A step with nyxid_request needs no catalog." if is_catalog_failure(refusal) else ""
    )
    if isinstance(refusal, Unavailable):
        next_action = "The workflow is not at fault. Try again when NyxID is back."
        return Blocked("SOURCE_STALE", SOURCE_UNAVAILABLE, refusal.message, next_action + otherwise)
    is_expired = isinstance(refusal, Unauthorized)
    code = (
        "NYXID_CALLER_ACCESS_REQUIRED"
        if is_expired
        else "NYXID_ADMISSION_SOURCE_CREDENTIAL_REQUIRED"
    )
    next_action = "Use a valid access token or Agent Key." + otherwise
    if isinstance(refusal, ProxyScopeMissing):
        next_action = GET_PROXY_SCOPE
    return Blocked(
        "SERVICE_ACCESS_DENIED", code, refusal.message, next_action, refusal.wording.next_action
    )
