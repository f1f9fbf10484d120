"""What `aevatar serve` prints once it is ready."""

import json
import shlex
from pathlib import Path
from typing import Any

from workflows.examples.first_run import BUG_DIGEST

EXAMPLES: list[tuple[str, str, dict[str, Any]]] = [
    ("List the connected services", "nyxid_service_inventory", {}),
    ("Find an operation", "nyxid_search_operations", {"query": "create an issue"}),
    (
        "Read",
        "nyxid_invoke_operation",
        {"service_slug": "tracker", "method": "GET", "relative_path": "/issues"},
    ),
    (
        "Write. Run it twice and it still writes once",
        "nyxid_invoke_operation",
        {
            "service_slug": "tracker",
            "method": "POST",
            "relative_path": "/issues",
            "body": {"title": "My first issue"},
            "idempotency_key": "first-issue",
        },
    ),
]


def pages(public_url: str) -> str:
    return (
        "\nAevatar Connect is ready. Ctrl-C stops it.\n\n"
        f"  Sign in        {public_url}/\n"
        f"  API reference  {public_url}/api/docs\n"
        f"  MCP server     {public_url}/mcp\n"
    )


def sandbox_tour(public_url: str, token_file: Path, example_url: str | None) -> str:
    lines = []
    if example_url:
        lines.append(
            "\nTo try a workflow, sign in as Owner and allow the services. The example,\n"
            f'"{BUG_DIGEST.name}", waits in your inbox until you bind it. In Studio it is at\n\n'
            f"  {example_url}"
        )
    # The captions are shell comments, so the whole block can be pasted at once.
    lines += [
        "\n# In another terminal, take the demo agent's token",
        f"KEY=$(cat {shlex.quote(str(token_file))})",
    ]
    for caption, tool, arguments in EXAMPLES:
        lines += [
            f"\n# {caption}",
            f"curl -s {public_url}/api/tools/services/{tool} -w '\\n' \\",
            "  -H \"Authorization: Bearer $KEY\" -H 'Content-Type: application/json' \\",
            f"  -d '{json.dumps(arguments, separators=(',', ':'))}'",
        ]
    return "\n".join(lines) + "\n"
