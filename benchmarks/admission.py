"""Count how many operations of public API descriptions can be called as typed operations."""

import argparse
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import django

from benchmarks import harness
from nyxid_sandbox.documents import read_document
from nyxid_sandbox.openapi import operations_of

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
django.setup()

from connected_services import wire  # noqa: E402
from connected_services.admission.typed import SLOT_OF_LOCATION, build_typed  # noqa: E402
from connected_services.nyxid.operations import parse_operation  # noqa: E402
from connected_services.nyxid.schemas import ContractError  # noqa: E402
from connected_services.proto.contracts_pb2 import Operation  # noqa: E402
from foundation import media_types  # noqa: E402
from foundation.media_types import Kind  # noqa: E402
from foundation.refusals import Refusal  # noqa: E402

LARGEST_DESCRIPTION = 64 * 2**20
USABLE, NOT_FORWARDED = "usable", "NyxID would drop a required header"
FILE = {"$file": {"name": "a.txt", "text": "a"}}


def verdict(contract: dict[str, Any]) -> str:
    """Usable means admitted, and that a request can be built from the least that it requires."""
    try:
        operation = parse_operation(contract | {"endpoint_id": "any"})
        build_typed(operation, least_arguments(operation))
    except ContractError as error:
        return NOT_FORWARDED if needs_a_dropped_header(contract) else str(error)
    except Refusal as refusal:
        return f"no request could be built: {refusal.message}"
    return USABLE


def needs_a_dropped_header(contract: dict[str, Any]) -> bool:
    return any(
        each["in"] == "header"
        and each.get("required") is True
        and not (wire.is_forwarded_header(each["name"]) or wire.is_credential_header(each["name"]))
        for each in contract["parameters"] or []
    )


def least_arguments(operation: Operation) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for parameter in operation.parameters:
        if parameter.required:
            slot = arguments.setdefault(SLOT_OF_LOCATION[parameter.location], {})
            slot[parameter.name] = sample(json.loads(parameter.schema_json))
    if operation.body.required:
        kind, schema = media_types.kind_of(operation.body.content_type), operation.body.schema_json
        whole = {Kind.FILE: FILE, Kind.TEXT: "a"}.get(kind)
        arguments["body"] = whole or sample({"type": "object"} | json.loads(schema))
    return arguments


def sample(schema: dict[str, Any]) -> Any:
    """A value that fits, and is not empty."""
    for part in schema.get("allOf", []) + (schema.get("anyOf") or schema.get("oneOf") or [])[:1]:
        own = {name: rule for name, rule in schema.items() if not name.endswith("Of")}
        properties = own.get("properties", {}) | part.get("properties", {})
        required = own.get("required", []) + part.get("required", [])
        schema = own | part | {"properties": properties, "required": required}
    if any(name.endswith("Of") for name in schema):
        return sample(schema)
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type", "object" if schema.get("properties") else "string"):
        case "object":
            properties = schema.get("properties", {})
            names = schema.get("required") or list(properties)[:1]
            if not names and isinstance(other := schema.get("additionalProperties", {}), dict):
                return {"a": sample(other)}
            return {name: sample(properties.get(name, {})) for name in names or ["a"]}
        case "array":
            return [sample(schema.get("items", {}))] * max(schema.get("minItems", 1), 1)
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return True
    return FILE if schema.get("format") == "binary" else "a" * max(schema.get("minLength", 1), 1)


def row(name: str, verdicts: Counter[str]) -> dict[str, object]:
    forwardable = verdicts.total() - verdicts[NOT_FORWARDED]
    return {
        "Description": name,
        "Operations": verdicts.total(),
        "NyxID cannot forward": verdicts[NOT_FORWARDED],
        "Usable": verdicts[USABLE],
        "Of the rest": f"{verdicts[USABLE] / max(forwardable, 1):.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.admission", description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="OpenAPI 3 or Swagger 2 descriptions")
    found = {
        path.stem: Counter(
            verdict(each.contract)
            for each in operations_of(read_document(path, LARGEST_DESCRIPTION))
        )
        for path in parser.parse_args().paths
    }
    print(harness.markdown_table([row(*each) for each in found.items()]))
    for name, verdicts in found.items():
        for reason in sorted(verdicts.keys() - {USABLE}):
            print(f"{name}, {verdicts[reason]}: {reason}")


if __name__ == "__main__":
    main()
