"""An openai-agents agent whose writes a person approves. The model follows the call until then.

export AEVATAR_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=...
python examples/with_openai_agents.py "Open an issue about the broken build"
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from typing import Any

from agents import Agent, OpenAIChatCompletionsModel, RunHooks, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI

# Each look at a waiting call is a turn, and the default of 10 would leave a person half a minute.
MAX_TURNS = 100


class ShowApprovals(RunHooks):
    """openai-agents has no elicitation, so the link is taken from the tool's result."""

    def __init__(self) -> None:
        self.shown: set[str] = set()

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: Any) -> None:
        with suppress(ValueError, KeyError, TypeError):
            call = json.loads(result)
            if call["status"] == "approval_required" and call["call_id"] not in self.shown:
                self.shown.add(call["call_id"])
                where = call["approval_url"] or "NyxID"
                print(f"Waiting for your approval: {where}", file=sys.stderr)


async def run(task: str, url: str, key: str, model: str) -> str:
    params = {"url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {key}"}}
    async with MCPServerStreamableHttp(params, use_structured_content=True) as gateway:
        agent = Agent(
            name="Assistant",
            instructions="Give each write an idempotency_key, and follow each next_action.",
            model=OpenAIChatCompletionsModel(model, AsyncOpenAI()),
            mcp_servers=[gateway],
        )
        result = await Runner.run(agent, task, hooks=ShowApprovals(), max_turns=MAX_TURNS)
    return result.final_output


if __name__ == "__main__":
    env = os.environ
    if len(sys.argv) != 2 or not all(map(env.get, ("AEVATAR_KEY", "OPENAI_MODEL"))):
        sys.exit(__doc__)
    # Traces would send what the services answer to OpenAI, whichever model is used.
    set_tracing_disabled(True)
    url = env.get("AEVATAR_URL", "http://127.0.0.1:8000")
    print(asyncio.run(run(sys.argv[1], url, env["AEVATAR_KEY"], env["OPENAI_MODEL"])))
