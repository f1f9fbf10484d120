"""The draft that a first run starts with. It is made as an agent would make it, over the API."""

from pathlib import Path
from typing import Any

import httpx

NAME = "Bug digest"
TRACKER_SLUG = "tracker"
DRAFTS = "/api/workspace/workflow-drafts"


def add(agent: httpx.Client) -> str | None:
    """Gives its Studio path. A scope that already has workflows is left as it is."""
    if existing := _json(agent.get(DRAFTS))["workflows"]:
        return next((each["studioUrl"] for each in existing if each["workflowName"] == NAME), None)
    draft = _json(agent.post(DRAFTS, json={"workflowName": NAME, "yaml": _yaml(agent)}))
    return str(_json(agent.post(f"{DRAFTS}/{draft['workflowId']}:request-binding"))["studioUrl"])


def _yaml(agent: httpx.Client) -> str:
    def tool(name: str, **arguments: str) -> Any:
        return _json(agent.post(f"/api/tools/services/{name}", json=arguments))

    instances = tool("nyxid_service_inventory", query=TRACKER_SLUG)["instances"]
    tracker = {each["service_slug"]: each["user_service_id"] for each in instances}[TRACKER_SLUG]
    operations = tool("nyxid_search_operations", user_service_id=tracker)["operations"]
    ids = {(each["method"], each["path"]): each["operation_id"] for each in operations}
    return (
        Path(__file__)
        .with_suffix(".yaml")
        .read_text()
        .replace("TRACKER_ID", tracker)
        .replace("LIST_ISSUES_ID", ids["GET", "/issues"])
        .replace("CREATE_ISSUE_ID", ids["POST", "/issues"])
    )


def _json(response: httpx.Response) -> Any:
    return response.raise_for_status().json()
