"""Control routes that publish skills to Ornn, as the owner of the given Ornn service."""

import base64

from aiohttp import web

from nyxid_sandbox.control.orders import FLAG, TEXT, look_up, read_order, shape
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.providers.ornn import Ornn
from nyxid_sandbox.providers.skill_registry import Skill, Version
from nyxid_sandbox.wire import new_id
from nyxid_sandbox.world import WORLD, World

_NEW_VERSION = shape(
    "name",
    "version",
    "base64",
    name=TEXT,
    version={"type": "string", "pattern": r"^(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)$"},
    base64=TEXT,
    description=TEXT,
    private=FLAG,
    deprecated=FLAG,
)


async def publish(request: web.Request) -> web.Response:
    """Publish a version without validating its package, which Ornn lets a publisher do."""
    ornn = ornn_of(request.app[WORLD], request.match_info["id"])
    order = await read_order(request, _NEW_VERSION)
    try:
        package = base64.b64decode(order["base64"], validate=True)
    except ValueError as error:
        raise SetupError("'base64' is not base64") from error
    name = order["name"]
    skill = ornn.registry.by_name.setdefault(name, Skill(new_id(), name, ornn.reader_id))
    skill.description = order.get("description", skill.description)
    skill.is_private = order.get("private", skill.is_private)
    version = Version(order["version"], package, order.get("deprecated", False))
    return web.json_response(skill.publish(version))


async def delete_version(request: web.Request) -> web.Response:
    names = request.match_info
    skill = look_up(
        ornn_of(request.app[WORLD], names["id"]).registry.by_name, names["name"], "skill"
    )
    del skill.versions[look_up(skill.versions, names["version"], "version").number]
    return web.json_response({})


def ornn_of(world: World, service_id: str) -> Ornn:
    provider = look_up(world.services, service_id, "service").provider
    if not isinstance(provider, Ornn):
        raise SetupError(f"service {service_id!r} is not Ornn")
    return provider
