"""Give the sandbox's demo owner an agent, and an example workflow to bind."""

import logging
import subprocess
from collections.abc import Mapping
from pathlib import Path

import httpx
from django.conf import settings

from aevatar_site.serving.roles import AEVATAR
from workflows.examples import first_run

logger = logging.getLogger(__name__)

TIMEOUT = 10


def add_agent(variables: Mapping[str, str]) -> Path:
    """Make the demo agent, unless that was done before. Return the file that holds its token."""
    token_file: Path = settings.DATA_DIR / "demo-agent-token"
    if not token_file.exists():
        # In a child, because only the children's settings point at the sandbox.
        subprocess.run([*AEVATAR, "demo_agent", token_file], env=variables, check=False)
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
