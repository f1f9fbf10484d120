"""Give the sandbox's demo owner an agent, and an example workflow to bind."""

import logging
from pathlib import Path

import httpx
from django.conf import settings
from django.core.management import call_command

from workflows.examples import first_run

logger = logging.getLogger(__name__)

TIMEOUT = 10


def add_agent() -> Path:
    """Make the demo agent, unless that was done before. Return the file that holds its token."""
    token_file: Path = settings.DATA_DIR / "demo-agent-token"
    if not token_file.exists():
        try:
            call_command("demo_agent", token_file)
        except Exception:
            logger.exception("The demo agent was not made")
    return token_file


def add_workflow(gateway_url: str, token_file: Path) -> str | None:
    """Add the example and return its Studio page's URL. On failure, log it and return None."""
    try:
        with httpx.Client(base_url=gateway_url, timeout=TIMEOUT, trust_env=False) as agent:
            agent.headers["Authorization"] = f"Bearer {token_file.read_text().strip()}"
            path = first_run.add(agent)
    except (httpx.HTTPError, LookupError, OSError, ValueError) as error:
        logger.warning("The example workflow was not added: %r", error)
        return None
    return path and gateway_url + path
