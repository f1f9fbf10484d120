"""Connecting, changing and disconnecting a service, and replacing its credential."""

from aiohttp import web

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.api import public_catalog
from nyxid_sandbox.api.bodies import TEXT, TEXTS, body_of
from nyxid_sandbox.api.keys import row_of
from nyxid_sandbox.api.user_services import ROUTE_FIELDS, editable, route_changes, writable
from nyxid_sandbox.callers import ACCOUNT, MANAGEMENT, Caller
from nyxid_sandbox.errors import NyxIdError, SetupError
from nyxid_sandbox.gate import open_to, taking
from nyxid_sandbox.providers import code_runner, tracker
from nyxid_sandbox.providers.builtin import BuiltInProvider
from nyxid_sandbox.providers.notes import Notes
from nyxid_sandbox.providers.remote import Remote, parse_base_url
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json, new_id
from nyxid_sandbox.world import World, may_manage

routes = web.RouteTableDef()

_STAND_INS: dict[str, type[BuiltInProvider]] = {
    tracker.CATALOG_SLUG: tracker.Tracker,
    code_runner.CATALOG_SLUG: code_runner.CodeRunner,
}
_EDITS = {**ROUTE_FIELDS, **dict.fromkeys(("label", "credential", "endpoint_url"), TEXT)}
_NEW = body_of("label", service_slug=TEXT, slug=TEXT, target_org_id=TEXT, **_EDITS)


@routes.post(f"{API_PREFIX}/keys")
@taking(MANAGEMENT, _NEW)
def create_key(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    return web.json_response(row_of(world, caller.account, connect(world, caller.account, body)))


@routes.put(f"{API_PREFIX}/keys/{{id_or_slug:{SEGMENT}}}")
@taking(MANAGEMENT, body_of(openapi_spec_url=TEXT, recommended_skills=TEXTS, **_EDITS))
def update_key(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    service = editable(world, caller.account, _id_of(world, caller.account, request))
    _apply(world, service, body)
    service.facts |= {n: body[n] for n in ("openapi_spec_url", "recommended_skills") if n in body}
    return web.json_response(row_of(world, caller.account, service))


@routes.delete(f"{API_PREFIX}/keys/{{id_or_slug:{SEGMENT}}}")
@open_to(MANAGEMENT)
def delete_key(request: web.Request, world: World, caller: Caller) -> web.Response:
    world.remove_service(editable(world, caller.account, _id_of(world, caller.account, request)))
    return web.json_response({"message": "Key revoked successfully", "deleted": True})


@routes.get(f"{API_PREFIX}/api-keys/external")
@open_to(ACCOUNT)
def list_credentials(request: web.Request, world: World, caller: Caller) -> web.Response:
    account = caller.account
    own = (each for each in world.services_visible_to(account) if each.owner_id == account.id)
    return web.json_response({"api_keys": [_credential_of(world, account, each) for each in own]})


@routes.put(f"{API_PREFIX}/api-keys/external/{{id:{SEGMENT}}}")
@taking(MANAGEMENT, body_of(credential=TEXT, label=TEXT))
def replace_credential(
    request: web.Request, world: World, caller: Caller, body: Json
) -> web.Response:
    account = caller.account
    users = [
        writable(world, account, service.id)
        for service in world.services_visible_to(account)
        if row_of(world, account, service)["api_key_id"] == request.match_info["id"]
    ]
    if not users:
        raise NyxIdError(1003, "API key not found")
    if not body:
        raise NyxIdError(1000, "At least one field must be provided")
    for service in users:
        _apply(world, service, body)
    return web.json_response(_credential_of(world, account, users[0]))


def connect(world: World, account: Account, body: Json) -> Service:
    owner_id, catalog_slug = body.get("target_org_id", account.id), body.get("service_slug")
    if not may_manage(account, owner_id):
        raise NyxIdError(8103, "you must be an admin of the target org")
    if catalog_slug and catalog_slug not in public_catalog.entries(world):
        raise NyxIdError(1003, f"Catalog service '{catalog_slug}' not found")
    if not (catalog_slug or body.get("endpoint_url")):
        raise NyxIdError(1000, "endpoint_url is required for custom endpoints")
    is_code = catalog_slug == code_runner.CATALOG_SLUG
    if is_code:
        body = {"auth_method": "none"} | body
        if "slug" in body and _free_slug(world, owner_id, body["slug"]) != body["slug"]:
            raise NyxIdError(1004, "A service with this slug already exists")
    if "credential" not in body and body.get("auth_method") != "none" and "node_id" not in body:
        raise NyxIdError(1000, "Credential is required for direct routing")
    is_tracker = catalog_slug == tracker.CATALOG_SLUG
    service = Service(
        id=new_id(),
        owner_id=owner_id,
        slug=_free_slug(world, owner_id, body.get("slug") or catalog_slug or "custom"),
        label=body["label"],
        # No real provider stands behind a catalog entry here.
        provider=_STAND_INS.get(catalog_slug or "", Notes)(),
        catalog_slug=catalog_slug,
        operations=tracker.OPERATIONS if is_tracker else None,
        facts={"auth_method": "bearer"},
    )
    _apply(world, service, body)
    return world.add_service(service)


def _apply(world: World, service: Service, body: Json) -> None:
    """Apply a request's changes to a service, or none of them if any is invalid."""
    changes, provider = route_changes(body), service.provider
    for name in ("label", "credential"):
        if body.get(name) == "":
            raise NyxIdError(1008, f"{name.capitalize()} must not be empty")
    if "endpoint_url" in body:
        try:
            provider = Remote(parse_base_url(body["endpoint_url"]), {})
        except SetupError as error:
            raise NyxIdError(1008, "endpoint_url must be an http or https address") from error
    if "credential" in body:
        world.stored_credentials[service.id] = body["credential"]
        changes |= {"status": "active", "credential_missing": False}
        if isinstance(provider, Remote):
            # Without the credential that a services file gave it.
            provider = Remote(provider.base_url, {})
    if provider is not service.provider:
        world.retired_providers.append(service.provider)
    service.provider, service.label = provider, body.get("label", service.label)
    service.facts |= changes
    service.mark_changed()


def _id_of(world: World, account: Account, request: web.Request) -> str:
    given = request.match_info["id_or_slug"]
    return next((s.id for s in world.services_visible_to(account) if s.slug == given), given)


def _free_slug(world: World, owner_id: str, wanted: str) -> str:
    services = world.services_visible_to(world.accounts[owner_id])
    taken = {service.slug for service in services if service.owner_id == owner_id}
    choices = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
    return next(slug for slug in choices if slug not in taken)


def _credential_of(world: World, viewer: Account, service: Service) -> Json:
    row = row_of(world, viewer, service)
    shown = {name: row[name] for name in ("label", "credential_type", "status", "updated_at")}
    return {"id": row["api_key_id"], **shown}
