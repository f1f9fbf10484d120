"""The refusals that more than one part of a retry gives."""

from typing import Any

from foundation.refusals import Link, Refusal
from workflows.models import Run

START_OVER = "Start a new run, after checking what this one has written."
RUN_AGAIN = "“Run again” on the run's page starts over, and first lists what that would repeat."


def not_retryable(message: str, next_action: str = "", **details: Any) -> Refusal:
    refusal = Refusal(
        "WORKFLOW_RUN_NOT_RETRYABLE", message, next_action or START_OVER, status=409, **details
    )
    return refusal.on_pages(next_action=next_action or RUN_AGAIN)


def superseded(message: str, later: Run) -> Refusal:
    refusal = not_retryable(message, "Go on from that run.", runId=str(later.pk))
    return refusal.on_pages(link=Link("See that run", later.get_absolute_url()))


def not_safe(message: str, **details: Any) -> Refusal:
    refusal = Refusal("RETRY_NOT_SAFE", message, START_OVER, status=409, **details)
    return refusal.on_pages(next_action=RUN_AGAIN)


def expired(what: str) -> Refusal:
    return Refusal("WORKFLOW_RUN_EXPIRED", f"{what} is no longer kept.", START_OVER, status=410)
