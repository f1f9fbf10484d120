"""The services that NyxID can connect."""

from aiohttp import web

from nyxid_sandbox.callers import INVENTORY, Caller
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json
from nyxid_sandbox.world import World

routes = web.RouteTableDef()

_OFFERED = {
    "api-github": ("GitHub", "Repositories, issues and pull requests"),
    "api-google-calendar": ("Google Calendar", "Events and invitations"),
    "api-google-drive": ("Google Drive", "Files and folders"),
    "api-slack": ("Slack", "Channels and chat messages"),
}


@routes.get(f"{API_PREFIX}/catalog")
@open_to(INVENTORY)
def list_entries(request: web.Request, world: World, caller: Caller) -> web.Response:
    return web.json_response({"entries": list(entries(world).values())})


@routes.get(f"{API_PREFIX}/catalog/{{slug:{SEGMENT}}}")
@open_to(INVENTORY)
def get_entry(request: web.Request, world: World, caller: Caller) -> web.Response:
    if entry := entries(world).get(request.match_info["slug"]):
        return web.json_response(entry)
    raise NyxIdError(1003, "Catalog entry not found")


def entries(world: World) -> dict[str, Json]:
    """Return the catalog by slug: a few fixed entries, and one for each connected service."""
    found = {
        slug: _entry(slug, name, description) for slug, (name, description) in _OFFERED.items()
    }
    for service in world.services.values():
        if (slug := service.catalog_slug) and slug not in found:
            found[slug] = (
                _entry(slug, slug.replace("-", " ").capitalize(), None) | service.catalog_skills()
            )
    return found


def _entry(slug: str, name: str, description: str | None) -> Json:
    return {
        "slug": slug,
        "name": name,
        "description": description,
        "base_url": f"https://{slug}.invalid",
        "auth_method": "bearer",
        "service_type": "http",
    }
