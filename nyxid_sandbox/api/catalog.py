"""The operations that a caller can execute."""

import json

from aiohttp import web

from nyxid_sandbox.callers import CATALOG, Caller
from nyxid_sandbox.gate import open_to
from nyxid_sandbox.openapi import PARAMETER_LOCATIONS
from nyxid_sandbox.wire import API_PREFIX, PROXY_PREFIX, digest
from nyxid_sandbox.world import World, may_use

routes = web.RouteTableDef()

_PARAMETER_KEYWORDS = ["type", "description", "format", "enum", "default"]
SCHEMA_CONTRACT = {
    "parameters_format": "openapi-parameter-array-v1",
    "parameter_locations": PARAMETER_LOCATIONS,
    "parameter_schema_keywords": _PARAMETER_KEYWORDS,
    "request_body_schema_format": "json-schema-subset-v1",
    "request_body_schema_keywords": [
        *_PARAMETER_KEYWORDS,
        *("properties", "required", "items", "additionalProperties"),
        *("minimum", "maximum", "minLength", "maxLength", "allOf", "anyOf", "oneOf"),
    ],
    "required_headers": "parameters entries with in=header and required=true",
    "managed_headers": ["host", "authorization", "cookie", "content-type", "content-length"],
    "managed_header_prefixes": ["x-nyxid-"],
}


@routes.get(f"{API_PREFIX}/mcp/config")
@open_to(CATALOG)
def mcp_config(request: web.Request, world: World, caller: Caller) -> web.Response:
    visible = [
        service
        for service in world.services_visible_to(caller.account)
        if service.facts["is_active"]
        and may_use(caller.account, service)
        and caller.allows_service(service)
    ]
    routable = [service for service in visible if caller.allows_node_of(service)]
    ready = [service for service in routable if service.obstacle() is None]
    entries = [service.published for service in ready]
    summary = {
        "contract_version": "1.0",
        "catalog_digest": digest([entry.digest for entry in entries]),
        "skills_manifest_digest": digest([service.skills() for service in ready]),
        "user_id": caller.account.id,
        "proxy_base_url": world.url + PROXY_PREFIX,
        "schema_contract": SCHEMA_CONTRACT,
        "total_services": len(entries),
        "total_endpoints": sum(entry.endpoint_count for entry in entries),
        "diagnostics": {
            "no_visible_connections": not visible,
            "unavailable_services": len(routable) - len(ready),
            "generic_only_services": sum(service.is_generic for service in ready),
            "invalid_contract_services": 0,
            "service_scope_restricted": caller.service_ids is not None,
            "node_scope_restricted": caller.node_ids is not None,
            "node_scope_exclusions_present": len(routable) < len(visible),
        },
    }
    # The entries are JSON already, so they are spliced in rather than encoded again.
    services = ",".join(entry.text for entry in entries)
    return web.json_response(text=f'{json.dumps(summary)[:-1]}, "services": [{services}]}}')
