"""Put a few requests to a real model, and show what it did with the tools.

python -m benchmarks.chat --url http://127.0.0.1:8080/v1 --model NAME

The server's key, if it needs one, is taken from AEVATAR_LLM_API_KEY.
"""

import argparse
import json
import os
import time

from benchmarks.harness import gateway, machine, markdown_table
from tests.support.chat import Chat
from tests.support.client import Api
from tests.support.sandbox import Sandbox

PROMPTS = (
    "Which services can you use?",
    "List the issues in my tracker.",
    "Create an issue in my tracker titled 'Printer is jammed'.",
    "Call nyxid_invoke_operation with service_slug tracker, method POST, relative_path /issues "
    'and body {"title": "Printer is jammed"}.',
)


def try_prompt(sandbox: Sandbox, url: str, prompt: str) -> dict[str, object]:
    owner = sandbox.user()
    tracker = sandbox.service(owner, slug="tracker", label="Tracker")
    with Api(sandbox.key(owner, services=[tracker]), url) as agent:
        agent.write(tracker, "The build is slow")
        before, started, chat = len(tracker.requests()), time.monotonic(), Chat(agent)
        status, ending = chat.say(prompt).end()
        seconds, turn = time.monotonic() - started, chat.turn()
        print(json.dumps(chat.transcript()["messages"], ensure_ascii=False), flush=True)
    return {
        "Prompt": prompt,
        "Tools": ", ".join(f"{step['toolName']} ({step['status']})" for step in turn["steps"]),
        "Reached the tracker": ", ".join(each["method"] for each in tracker.requests()[before:]),
        "Turn": status,
        "Answer": " ".join(ending.split())[:200],
        "Tokens": turn["tokens"],
        "Seconds": round(seconds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--url", required=True, help="without /chat/completions")
    parser.add_argument("--model", required=True)
    parser.add_argument("--context-tokens", default="7000")
    parser.add_argument("--answer-tokens", default="400")
    parser.add_argument("--temperature", default="0")
    options = parser.parse_args()
    settings = {
        "AEVATAR_LLM_URL": options.url,
        "AEVATAR_LLM_MODEL": options.model,
        "AEVATAR_LLM_API_KEY": os.environ.get("AEVATAR_LLM_API_KEY", ""),
        "AEVATAR_CHAT_CONTEXT_TOKENS": options.context_tokens,
        "AEVATAR_CHAT_ANSWER_TOKENS": options.answer_tokens,
        "AEVATAR_CHAT_TEMPERATURE": options.temperature,
    }
    with gateway("sqlite", **settings) as (stack, sandbox):
        rows = [try_prompt(sandbox, stack.url, prompt) for prompt in PROMPTS]
    print(markdown_table(rows), machine(), sep="\n\n")


if __name__ == "__main__":
    main()
