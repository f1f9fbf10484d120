from agent_tools import shapes
from agent_tools.plain_schemas import plain_schema
from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services import accounts
from agent_tools.services.argument_schemas import input_schema
from agent_tools.services.facts import Facts
from agent_tools.services.inventory import IDENTIFIER
from agent_tools.services.search import operation_summary
from agent_tools.services.suggestions import suggesting
from connected_services.admission.profiles import Profiles
from foundation.shapes import FLAG, OBJECT, TEXT, list_of, object_of, or_null


def describe_operation(context: Context, arguments: Arguments) -> Reply:
    caller, facts = context.caller, Facts(context.caller)
    with suggesting(facts, arguments):
        instance = accounts.resolve(caller.inventory, arguments["user_service_id"])
        operation = facts.catalog().operation(instance, arguments["operation_id"])
    profiles = Profiles(caller.subject)
    return Reply(
        {
            **operation_summary(instance, profiles.with_minimum_risk(instance, operation)),
            "description": operation.description,
            "operation_digest": operation.digest,
            "input_schema": plain_schema(input_schema(operation)),
            "request_content_type": operation.body.content_type or None,
            "response_content_types": list(operation.response_content_types),
            "returns": "projection" if profiles.only_reads(instance, operation) else "receipt",
            "returns_file": operation.binary_response,
        }
    )


TOOL = Tool(
    name="nyxid_describe_operation",
    description=(
        "Get the whole contract of an operation that search returned. "
        "`input_schema` describes its operation_arguments."
    ),
    input_schema=closed_object(
        {"user_service_id": IDENTIFIER, "operation_id": IDENTIFIER},
        "user_service_id",
        "operation_id",
    ),
    result_schema=object_of(
        **shapes.OPERATION,
        description=TEXT,
        operation_digest=TEXT,
        input_schema=OBJECT,
        returns={"enum": ["projection", "receipt"]},
        request_content_type=or_null("string"),
        response_content_types=list_of(TEXT),
        returns_file=FLAG,
    ),
    read_only=True,
    run=describe_operation,
)
