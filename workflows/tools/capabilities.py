from typing import Any

from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services import search
from connected_services.diagnostics import report
from connected_services.proto.contracts_pb2 import (
    DESTRUCTIVE,
    READ_ONLY,
    Operation,
    ServiceInstance,
)
from workflows import limits, scopes


def list_capabilities(context: Context, arguments: Arguments) -> Reply:
    found, diagnostics = search.find_operations(context.caller, arguments.get("query", ""))
    most = int(arguments.get("max_results", limits.CAPABILITIES))
    shown = search.with_raised_risks(context.caller, found[:most])
    rejected = sum(diagnostic.count for diagnostic in diagnostics if diagnostic.operation_id)
    return Reply(
        {
            "scope_id": scopes.personal_scope(context.caller.subject).pk,
            "count": len(shown),
            "total": len(found),
            "candidate_count": len(found) + rejected,
            "rejected_count": rejected,
            "capabilities": [capability(instance, operation) for instance, operation in shown],
            "diagnostics": [
                {"code": d["code"], "safe_message": d["message"], "count": d["count"]}
                for d in report(diagnostics)
            ],
        }
    )


def capability(instance: ServiceInstance, operation: Operation) -> dict[str, Any]:
    flags = {"read_only": operation.risk == READ_ONLY, "destructive": operation.risk == DESTRUCTIVE}
    name = operation.name or f"{operation.method} {operation.path}"
    document = {
        "display_name": f"{instance.label}: {name}",
        **{flag: True for flag, is_set in flags.items() if is_set},
        "method": operation.method,
        "path": operation.path,
        "source": {
            "source_kind": "nyxid_connected_service",
            "credential_source": "org" if instance.HasField("organisation") else "personal",
        },
    }
    if operation.operation_id:
        selector = {
            "user_service_id": instance.user_service_id,
            "endpoint_id": operation.operation_id,
        }
        document["selector"] = {"nyxid_operation": selector}
    return document


TOOL = Tool(
    name="list_external_workflow_capabilities",
    description=(
        "List the published operations that a workflow step can call. Copy a `selector` into the "
        "step's `capability`. If none fits, draft the step without one: never invent an id."
    ),
    input_schema=closed_object(
        {
            "max_results": {"type": "integer", "minimum": 1, "maximum": limits.CAPABILITIES_MAX},
            "query": search.TOOL.input_schema["properties"]["query"],
        }
    ),
    read_only=True,
    run=list_capabilities,
)
