"""What `--check` prints about a services file."""

from collections.abc import Iterator

from jsonschema import Draft4Validator, Draft202012Validator
from jsonschema.exceptions import best_match

from nyxid_sandbox.openapi import PARAMETER_LOCATIONS, Operation
from nyxid_sandbox.services_file import DeclaredService

_OPENAPI_3_0_SCHEMA = Draft4Validator(Draft4Validator.META_SCHEMA)
_OPENAPI_3_1_SCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def describe(service: DeclaredService) -> Iterator[str]:
    yield f"{service.slug} ({service.label}): {service.base_url}"
    yield f"  credential header: {', '.join(service.credential_headers) or 'none'}"
    yield f"  catalog slug: {service.catalog_slug or 'none'}"
    yield f"  operations: {len(service.operations or ())}"
    for operation in service.operations or ():
        yield "    {method} {path} ({name})".format_map(operation.contract)
        for flaw in _flaws(operation):
            yield f"      warning: {flaw}"


def _flaws(operation: Operation) -> Iterator[str]:
    """Yield the invalid parameters and schemas, which NyxID drops or publishes as is."""
    allowed = ", ".join(PARAMETER_LOCATIONS)
    for each in operation.misplaced:
        yield f"parameter {each.get('name')!r}: 'in' is {each.get('in')!r}, not one of {allowed}"
    schemas = {"the body": operation.contract["request_body_schema"]}
    for parameter in (*(operation.contract["parameters"] or ()), *operation.misplaced):
        schemas[f"parameter {parameter.get('name')!r}"] = parameter.get("schema")
    for place, schema in schemas.items():
        if schema is None or _OPENAPI_3_0_SCHEMA.is_valid(schema):
            continue
        if problem := best_match(_OPENAPI_3_1_SCHEMA.iter_errors(schema)):
            yield f"{place}: {problem.json_path}: {problem.message}"
