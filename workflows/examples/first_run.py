"""The drafts that a first run starts with. They are made as an agent would, over the API."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

DRAFTS = "/api/workspace/workflow-drafts"


@dataclass(frozen=True)
class Example:
    name: str
    file: str
    service_slug: str
    # The method and path of each operation, by the placeholder of its id.
    operations: dict[str, tuple[str, str]]

    def yaml(self, agent: httpx.Client) -> str:
        def tool(name: str, **arguments: str) -> Any:
            return _json(agent.post(f"/api/tools/services/{name}", json=arguments))

        instances = tool("nyxid_service_inventory", query=self.service_slug)["instances"]
        service = {each["service_slug"]: each for each in instances}[self.service_slug]
        found = tool("nyxid_search_operations", user_service_id=service["user_service_id"])
        ids = {(each["method"], each["path"]): each["operation_id"] for each in found["operations"]}
        text = Path(__file__).with_name(self.file).read_text(encoding="utf-8")
        for placeholder, route in self.operations.items():
            text = text.replace(placeholder, ids[route])
        return text.replace("SERVICE_ID", service["user_service_id"])


BUG_DIGEST = Example(
    "Bug digest",
    "bug_digest.yaml",
    "tracker",
    {"LIST_ISSUES_ID": ("GET", "/issues"), "CREATE_ISSUE_ID": ("POST", "/issues")},
)
NIGHTLY_DIGEST = Example("Nightly digest", "nightly_digest.yaml", "tracker", BUG_DIGEST.operations)
GREET_ISSUE = Example(
    "Greet an issue",
    "greet_issue.yaml",
    "tracker",
    {
        "UPDATE_ISSUE_ID": ("PATCH", "/issues/{id}"),
        "CREATE_COMMENT_ID": ("POST", "/issues/{id}/comments"),
    },
)
LEAVE_REQUEST = Example(
    "Leave request",
    "leave_request.yaml",
    "quota",
    {
        f"{verb.upper()}_ID": ("POST", f"/balances/{verb}")
        for verb in ("reserve", "deduct", "release")
    },
)


def add(agent: httpx.Client) -> str | None:
    """Add the examples to a scope with no workflows. Returns the first example's Studio path."""
    if existing := _json(agent.get(DRAFTS))["workflows"]:
        return next(
            (w["studioUrl"] for w in existing if w["workflowName"] == BUG_DIGEST.name), None
        )
    examples = (BUG_DIGEST, GREET_ISSUE, LEAVE_REQUEST, NIGHTLY_DIGEST)
    drafts = [{"workflowName": each.name, "yaml": each.yaml(agent)} for each in examples]
    first, *_ = (_json(agent.post(DRAFTS, json=draft)) for draft in drafts)
    return str(_json(agent.post(f"{DRAFTS}/{first['workflowId']}:request-binding"))["studioUrl"])


def _json(response: httpx.Response) -> Any:
    return response.raise_for_status().json()
