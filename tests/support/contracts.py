"""Catalog entries written by hand, and the ways an agent looks at them."""

import json

from tests.support.client import refusal


def endpoint(name="probe", method="GET", path="/probe", parameters=None, body=None, **fields):
    """An entry of /mcp/config. Its id is `op-<name>`, and `body` is its body's schema."""
    return {
        "endpoint_id": f"op-{name}",
        "name": name,
        "description": None,
        "method": method,
        "path": path,
        "parameters": parameters,
        "request_body_schema": body,
        "request_content_type": None if body is None else "application/json",
        "request_body_required": body is not None,
        "response": {"content_types": ["application/json"], "binary_artifact": False},
        **fields,
    }


def parameter(name, location="query", schema=None, **fields):
    return {"name": name, "in": location, "schema": schema or {}, **fields}


def probe(agent, service, operation_arguments=None, **arguments):
    """Call the operation that `endpoint()` makes by default."""
    return agent.invoke(
        service, operation_id="op-probe", operation_arguments=operation_arguments, **arguments
    )


def inventory(agent, **arguments):
    return agent.tool("service_inventory", arguments).raise_for_status().json()


def search(agent, **arguments):
    return agent.tool("search_operations", arguments).raise_for_status().json()


def next_call_in(response):
    """The call that a result's advice spells out, if it does."""
    document = response if isinstance(response, dict) else response.json()
    _, found, call = (document["next_action"] or "").partition("this call next: ")
    return json.loads(call) if found else None


def ids(page):
    return [instance["user_service_id"] for instance in page["instances"]]


def names(page):
    return [operation["name"] for operation in page["operations"]]


def codes(page):
    return [diagnostic["code"] for diagnostic in page["diagnostics"]]


def refused_unsent(response, *services):
    """A refusal's status and code, once it is certain that the proxy heard nothing."""
    assert [request for service in services for request in service.proxy_requests()] == []
    return refusal(response)
