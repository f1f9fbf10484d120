"""Starts FastMCP on the descriptions that the gateway gets, behind the same NyxID proxy."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.tasks.loop import Json, Server
from benchmarks.tasks.world import World
from nyxid_sandbox.openapi import operations_of
from nyxid_sandbox.providers import quota_ledger, tracker
from tests.support.stack import free_port
from tests.support.waiting import wait_until

# What the tasks need of Gitea, and nothing else.
GITEA_SUBSET = {
    "repoGet",
    "repoGetRawFile",
    "repoDeleteBranch",
    "issueListIssues",
    "issueGetIssue",
    "issueCreateIssue",
    "issueEditIssue",
    "issueCreateComment",
    "issueCreateMilestone",
    "issueCreateIssueAttachment",
}
# FastMCP has no rules, so what the owner's rule denies is left out.
_DENIED = {"delete_issue"}


@contextmanager
def running(python: str, world: World, folder: Path, *, is_whole: bool) -> Iterator[Server]:
    descriptions = {
        "tracker": tracker.DESCRIPTION,
        "quota": quota_ledger.DESCRIPTION,
        "gitea": _as_openapi_3(world.gitea.description, is_whole),
    }
    services = {
        slug: {"url": world.proxy_url(world.services[slug]), "description": description}
        for slug, description in descriptions.items()
    }
    port, settings = free_port(), folder / "fastmcp.json"
    settings.write_text(
        json.dumps({"port": port, "key": world.key, "services": services, "without": [*_DENIED]})
    )
    # -P keeps this folder off the path, where its modules would hide the peer's libraries.
    command = [python, "-P", Path(__file__).with_name("fastmcp_server.py"), settings]
    with httpx.Client(timeout=90, trust_env=False) as http, subprocess.Popen(command) as process:

        def connect() -> Server | None:
            with suppress(httpx.TransportError):
                return Server(http, f"http://127.0.0.1:{port}/mcp")

        try:
            yield wait_until(connect)
        finally:
            process.terminate()


def _as_openapi_3(swagger: Json, is_whole: bool) -> Json:
    """FastMCP reads no Swagger 2, so it gets the operations as the sandbox publishes them."""
    paths: Json = {}
    for operation in operations_of(swagger):
        if not is_whole and operation.key not in GITEA_SUBSET:
            continue
        contract = operation.contract
        described = {
            "operationId": operation.key,
            "summary": contract["description"] or "",
            "parameters": [_parameter(each) for each in contract["parameters"] or []],
            "responses": {"200": {"description": "The result"}},
        }
        if schema := contract["request_body_schema"]:
            content = {contract["request_content_type"]: {"schema": schema}}
            described["requestBody"] = {"content": content}
        paths.setdefault(contract["path"], {})[contract["method"].lower()] = described
    return {"openapi": "3.0.3", "info": {"title": "Gitea", "version": "1"}, "paths": paths}


def _parameter(declared: Json) -> Json:
    def only(*names: str) -> Json:
        return {name: declared[name] for name in names if name in declared}

    schema = only("type", "format", "enum", "items", "default")
    return {"schema": schema} | only("name", "in", "description", "required", "schema")
