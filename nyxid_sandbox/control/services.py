from aiohttp import web

from nyxid_sandbox.control import skills
from nyxid_sandbox.control.orders import (
    FLAG,
    OBJECT,
    REPLY,
    SECONDS,
    TEXT,
    TEXTS,
    TIMES,
    canned_reply,
    look_up,
    nullable,
    read_order,
    script_of,
    shape,
)
from nyxid_sandbox.errors import ERROR_KINDS, SetupError
from nyxid_sandbox.faults import Fault
from nyxid_sandbox.openapi import operations_of
from nyxid_sandbox.providers import code_runner, ornn, quota_ledger, tracker
from nyxid_sandbox.providers.base import Provider
from nyxid_sandbox.providers.builtin import BuiltInProvider
from nyxid_sandbox.providers.echo import Echo
from nyxid_sandbox.providers.file_store import FileStore
from nyxid_sandbox.providers.notes import Notes
from nyxid_sandbox.providers.remote import Remote, parse_base_url
from nyxid_sandbox.providers.skill_registry import SkillRegistry
from nyxid_sandbox.proxy.approval import Approval
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import Json, new_id
from nyxid_sandbox.world import WORLD, World

routes = web.RouteTableDef()
routes.post("/services/{id}/skills")(skills.publish)
routes.delete("/services/{id}/skills/{name}/versions/{version}")(skills.delete_version)

_PROVIDERS: dict[str, type[BuiltInProvider]] = {
    "tracker": tracker.Tracker,
    "notes": Notes,
    "echo": Echo,
    "files": FileStore,
    "quota-ledger": quota_ledger.QuotaLedger,
    "code": code_runner.CodeRunner,
}
_ATTRIBUTES: dict[str, Json] = {
    "slug": TEXT,
    "label": TEXT,
    "catalog_slug": nullable(TEXT),
    "endpoints": nullable({"type": "array"}),
    "catalog_entry": OBJECT,
    "key_entry": OBJECT,
    "listed_twice": nullable(OBJECT),
    "catalog_skill_refs": nullable({"type": "array", "items": OBJECT | {"required": ["name"]}}),
    "catalog_skill_names": nullable(TEXTS),
}
_SETTINGS = _ATTRIBUTES | {
    "openapi": nullable(OBJECT),
    "honours_idempotency_key": FLAG,
    "error_shape": {"enum": [*ornn.ERROR_SHAPES]},
}
# Any other field is a fact for /keys.
_CHANGES = {"type": "object", "properties": _SETTINGS}
_NEW_SERVICE = {
    "type": "object",
    "required": ["owner"],
    "properties": _SETTINGS
    | {"owner": TEXT, "kind": {"enum": [*_PROVIDERS, "ornn"]}, "base_url": TEXT, "skills_of": TEXT},
}
_FAULT = shape(
    method=TEXT,
    path=TEXT,
    times=TIMES,
    delay_before=SECONDS,
    delay_after=SECONDS,
    drop={"enum": ["before", "after"]},
    respond=REPLY,
    act=FLAG,
    nyxid_error={"enum": [*ERROR_KINDS]},
    message=TEXT,
    retry_after={"type": ["integer", "string"]},
)
_APPROVAL = shape(
    "outcome",
    "after",
    outcome={"enum": ["approved", "rejected", "expired", "timed_out", None]},
    after=SECONDS,
)


@routes.post("/services")
async def create_service(request: web.Request) -> web.Response:
    world, order = request.app[WORLD], await read_order(request, _NEW_SERVICE)
    owner = look_up(world.accounts, order.pop("owner"), "account")
    kind = order.pop("kind", "tracker")
    provider = _provider(world, owner.id, kind, order)
    service = Service(
        id=new_id(),
        owner_id=owner.id,
        slug=f"{kind}-{new_id()[:8]}",
        label=kind.title(),
        provider=provider,
    )
    if isinstance(provider, tracker.Tracker):
        service.catalog_slug, service.operations = tracker.CATALOG_SLUG, tracker.OPERATIONS
    if isinstance(provider, quota_ledger.QuotaLedger):
        service.catalog_slug = quota_ledger.CATALOG_SLUG
        service.operations = quota_ledger.OPERATIONS
    if isinstance(provider, code_runner.CodeRunner):
        service.slug = service.catalog_slug = code_runner.CATALOG_SLUG
        service.facts["auth_method"] = "none"
    if isinstance(provider, ornn.Ornn):
        service.slug = service.catalog_slug = ornn.SLUG
    _apply(order, service)
    return web.json_response(_describe(world.add_service(service)))


@routes.get("/users/{id}/services")
async def list_services(request: web.Request) -> web.Response:
    world = request.app[WORLD]
    account = look_up(world.accounts, request.match_info["id"], "account")
    return web.json_response([_describe(each) for each in world.services_visible_to(account)])


@routes.patch("/services/{id}")
async def update_service(request: web.Request) -> web.Response:
    service = _service(request)
    _apply(await read_order(request, _CHANGES), service)
    service.mark_changed()
    return web.json_response(_describe(service))


@routes.get("/services/{id}/requests")
async def list_requests(request: web.Request) -> web.Response:
    return web.json_response(_service(request).provider_journal.entries())


@routes.get("/services/{id}/proxy-requests")
async def list_proxy_requests(request: web.Request) -> web.Response:
    return web.json_response(_service(request).proxy_journal.entries())


@routes.get("/services/{id}/records")
async def list_records(request: web.Request) -> web.Response:
    return web.json_response(_service(request).provider.records())


@routes.put("/services/{id}/script")
async def script_code(request: web.Request) -> web.Response:
    provider, order = _service(request).provider, await read_order(request, script_of(OBJECT))
    if not isinstance(provider, code_runner.CodeRunner):
        raise SetupError("only a service of the kind 'code' takes a script")
    provider.script.lines = order["lines"]
    return web.json_response({})


@routes.post("/services/{id}/faults")
async def add_fault(request: web.Request) -> web.Response:
    order = await read_order(request, _FAULT)
    reply = canned_reply(order.pop("respond")) if "respond" in order else None
    _service(request).faults.add(Fault(reply=reply, **order))
    return web.json_response({})


@routes.delete("/services/{id}/faults")
async def clear_faults(request: web.Request) -> web.Response:
    _service(request).faults.clear()
    return web.json_response({})


@routes.put("/services/{id}/approval")
async def require_approval(request: web.Request) -> web.Response:
    order = await read_order(request, _APPROVAL)
    _service(request).approval = Approval(**order) if order["outcome"] else None
    return web.json_response({})


def _provider(world: World, owner_id: str, kind: str, order: Json) -> Provider:
    if base_url := order.pop("base_url", None):
        return Remote(parse_base_url(base_url), {})
    if kind != "ornn":
        return _PROVIDERS[kind]()
    # A new Ornn is empty, so that tests keep apart, unless it is another account of an earlier one.
    earlier = order.pop("skills_of", None)
    return ornn.Ornn(
        skills.ornn_of(world, earlier).registry if earlier else SkillRegistry(), owner_id
    )


def _service(request: web.Request) -> Service:
    return look_up(request.app[WORLD].services, request.match_info["id"], "service")


def _apply(changes: Json, service: Service) -> None:
    for name, value in changes.items():
        if name in _ATTRIBUTES:
            setattr(service, name, value)
        elif name == "openapi":
            service.operations = None if value is None else operations_of(value)
        elif name == "error_shape" and isinstance(service.provider, ornn.Ornn):
            service.provider.error_shape = value
        elif name != "honours_idempotency_key":
            service.facts[name] = value
        elif isinstance(service.provider, BuiltInProvider):
            service.provider.honours_idempotency_key = value
        elif value:
            raise SetupError("only a built-in provider can be told to honour idempotency keys")


def _describe(service: Service) -> Json:
    return {
        "id": service.id,
        "slug": service.slug,
        "label": service.label,
        "catalog_id": service.catalog_id,
        "catalog_slug": service.catalog_slug,
        "operation_ids": {each.key: service.endpoint_id(each) for each in service.operations or ()},
    }
