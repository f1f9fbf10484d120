"""Give the sandbox's demo owner an example workflow to bind."""

import logging

import httpx

from workflows.examples import first_run

logger = logging.getLogger(__name__)

TIMEOUT = 10


def add(gateway_url: str, sandbox_url: str) -> str | None:
    """Add the example and return its Studio page's URL. On failure, log it and return None."""
    try:
        with httpx.Client(base_url=gateway_url, timeout=TIMEOUT, trust_env=False) as agent:
            key = agent.get(f"{sandbox_url}/_sandbox/demo/agent-key").raise_for_status().text
            agent.headers["Authorization"] = f"Bearer {key.strip()}"
            path = first_run.add(agent)
    except (httpx.HTTPError, LookupError, ValueError) as error:
        logger.warning("The example workflow was not added: %r", error)
        return None
    return path and gateway_url + path
