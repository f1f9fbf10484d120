"""Diagnoses a provider's refusal as a missing OAuth scope or a lack of access to one resource.

NyxID drops `WWW-Authenticate`, so the only evidence is the error's machine-readable reason. The
message is never parsed: "permission" can mean either, and a wrong guess misleads the owner.
"""

from typing import Any, NamedTuple


class Diagnosis(NamedTuple):
    code: str
    next_action: str


MISSING_SCOPE = Diagnosis(
    "NYXID_PROXY_FORBIDDEN_SCOPE",
    "The connection lacks an OAuth scope. Ask the owner to reconnect it in NyxID with that scope.",
)
ONE_RESOURCE = Diagnosis(
    "NYXID_PROXY_FORBIDDEN_RESOURCE",
    "The account has no access to this resource. Ask whoever owns it to share it, or choose "
    "another. Reconnecting will not help.",
)

_REASONS: dict[str | int, Diagnosis] = {
    # RFC 6750
    "insufficient_scope": MISSING_SCOPE,
    # Google
    "ACCESS_TOKEN_SCOPE_INSUFFICIENT": MISSING_SCOPE,
    "insufficientFilePermissions": ONE_RESOURCE,
    "forbiddenForNonOrganizer": ONE_RESOURCE,
    "requiredAccessLevel": ONE_RESOURCE,
    # Slack
    "missing_scope": MISSING_SCOPE,
    "not_in_channel": ONE_RESOURCE,
    # GitHub's GraphQL API
    "INSUFFICIENT_SCOPES": MISSING_SCOPE,
    # Lark
    99991679: MISSING_SCOPE,
}
_REASON_FIELDS = ("error", "code", "reason", "type")
_NESTING_FIELDS = ("error", "errors", "details")
# Google's reasons lie deepest, at error.details[].reason.
_DEPTH = 4


def diagnose(body: Any) -> Diagnosis | None:
    """Return the diagnosis for an error body, or None if it supports neither or both."""
    found = {_REASONS[reason] for reason in _reasons(body, _DEPTH) if reason in _REASONS}
    return found.pop() if len(found) == 1 else None


def _reasons(value: Any, depth: int) -> list[str | int]:
    if depth and isinstance(value, list):
        return [reason for item in value for reason in _reasons(item, depth - 1)]
    if not (depth and isinstance(value, dict)):
        return []
    own = [value[name] for name in _REASON_FIELDS if isinstance(value.get(name), str | int)]
    inner = (_reasons(value.get(name), depth - 1) for name in _NESTING_FIELDS)
    return own + [reason for reasons in inner for reason in reasons]
