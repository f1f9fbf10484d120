"""The headers that NyxID adds on the way to a provider, as the service's route says."""

from nyxid_sandbox.callers import Caller, Credential, Kind
from nyxid_sandbox.services import Service
from nyxid_sandbox.tokens import DELEGATION_TOKEN_SECONDS
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import World

ROUTE_DEFAULTS: Json = {
    "auth_method": "header",
    "auth_key_name": "Authorization",
    "node_priority": 0,
    "identity_propagation_mode": "none",
    "identity_include_user_id": False,
    "identity_include_email": False,
    "identity_include_name": False,
    "forward_access_token": False,
    "inject_delegation_token": False,
    "delegation_token_scope": "llm:proxy",
}


def injected(world: World, caller: Caller, presented: Credential, service: Service) -> Json:
    route, headers = ROUTE_DEFAULTS | service.facts, {}
    came_as_bearer = presented.header == "authorization" and caller.kind is not Kind.SCHEDULED_KEY
    if route["forward_access_token"] and came_as_bearer:
        headers["authorization"] = f"Bearer {presented.value}"
    if route["inject_delegation_token"]:
        claims = {
            "scope": route["delegation_token_scope"],
            "delegated": True,
            "act": {"sub": service.slug},
        }
        token = world.signer.issue(caller.account.id, DELEGATION_TOKEN_SECONDS, claims)
        headers["x-nyxid-delegation-token"] = token
    if stored := world.stored_credentials.get(service.id):
        if route["auth_method"] == "bearer":
            headers["authorization"] = f"Bearer {stored}"
        elif route["auth_method"] == "header":
            headers[route["auth_key_name"].lower()] = stored
    return headers
