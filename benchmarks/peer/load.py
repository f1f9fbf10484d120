"""Calling one MCP tool as fast as it answers, with wrk."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SCRIPT = Path(__file__).with_name("calls.lua")
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}


@dataclass(frozen=True)
class ToolCall:
    url: str
    token: str
    name: str
    arguments: dict[str, Any]
    # Text that only a successful answer holds.
    expected: str

    @property
    def message(self) -> dict[str, Any]:
        params = {"name": self.name, "arguments": self.arguments}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


@dataclass(frozen=True)
class Load:
    answered: int
    per_second: float
    p50_ms: float
    p99_ms: float


class WrongAnswers(Exception):
    """A quick refusal must not pass for a quick call."""


def apply(call: ToolCall, connections: int, seconds: int) -> Load:
    headers = HEADERS | {"Authorization": f"Bearer {call.token}"}
    command = [
        *("wrk", "--threads", "1", "--connections", str(connections)),
        *("--duration", f"{seconds}s", "--timeout", "30s", "--script", str(SCRIPT)),
        *(f"-H{name}: {value}" for name, value in headers.items()),
        *(call.url, "--", json.dumps(call.message), call.expected),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    report = json.loads(output.splitlines()[-1])
    if report["wrong"] or report["errors"] or not report["answered"]:
        raise WrongAnswers(
            f"{call.name} at {call.url}: {report['answered']} answers, {report['wrong']} of them "
            f"wrong, and {report['errors']} broken connections.\n{output}"
        )
    return Load(
        report["answered"],
        report["answered"] / report["microseconds"] * 1e6,
        report["p50"] / 1000,
        report["p99"] / 1000,
    )
