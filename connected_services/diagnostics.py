"""Why a service or an operation is missing from a list."""

from dataclasses import asdict, dataclass
from typing import Any

from connected_services import limits


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    next_action: str
    user_service_id: str | None = None
    service_slug: str | None = None
    operation_id: str | None = None
    count: int = 1
    catalog_slug: str | None = None
    connect_url: str | None = None

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def report(diagnostics: list[Diagnostic]) -> list[dict[str, Any]]:
    shown, rest = diagnostics[: limits.DIAGNOSTICS], diagnostics[limits.DIAGNOSTICS :]
    if rest:
        shown.append(
            Diagnostic(
                "MORE_DIAGNOSTICS",
                f"{len(rest)} more diagnostics are not shown.",
                "Ask about one service, or describe one operation, to see its own.",
                count=len(rest),
            )
        )
    return [diagnostic.document() for diagnostic in shown]
