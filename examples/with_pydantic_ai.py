"""A Pydantic AI agent whose writes a person approves. The tool itself waits, by elicitation.

export AEVATAR_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=...
python examples/with_pydantic_ai.py "Open an issue about the broken build"
"""

import asyncio
import os
import sys
from typing import Any

from mcp_types import ElicitResult
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel


async def show_approval(
    message: str, response_type: Any, params: Any, context: Any
) -> ElicitResult:
    """Accepting approves nothing. It tells the gateway to wait for the decision on the page."""
    print(f"Waiting for your approval: {params.url}", file=sys.stderr)
    return ElicitResult(action="accept")


async def run(task: str, url: str, key: str, model: str) -> str:
    gateway = MCPToolset(
        f"{url}/mcp",
        # This client is patient, so each of the nine rounds may wait a minute for the person.
        headers={"Authorization": f"Bearer {key}", "Prefer": "wait=60"},
        elicitation_handler=show_approval,
        include_instructions=True,
        # By default the model would be told to try again, even after a denial.
        tool_error_behavior="failed",
    )
    async with Agent(OpenAIChatModel(model), toolsets=[gateway]) as agent:
        return (await agent.run(task)).output


if __name__ == "__main__":
    env = os.environ
    if len(sys.argv) != 2 or not all(map(env.get, ("AEVATAR_KEY", "OPENAI_MODEL"))):
        sys.exit(__doc__)
    url = env.get("AEVATAR_URL", "http://127.0.0.1:8000")
    print(asyncio.run(run(sys.argv[1], url, env["AEVATAR_KEY"], env["OPENAI_MODEL"])))
