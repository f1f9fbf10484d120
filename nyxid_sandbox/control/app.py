from aiohttp import web
from aiohttp.typedefs import Handler

from nyxid_sandbox.control import accounts, credentials, model, relay, services
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.world import WORLD, World

_OWN_SITES = ("none", "same-origin")


def create_control_app(world: World) -> web.Application:
    app = web.Application(middlewares=[refuse_other_sites, explain_mistakes])
    app[WORLD] = world
    for module in (accounts, credentials, model, relay, services):
        app.add_routes(module.routes)
    return app


@web.middleware
async def refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse cross-origin requests from browsers, since these routes issue credentials."""
    own_origin = f"http://{request.host}"
    site = request.headers.get("Sec-Fetch-Site", "none")
    if request.headers.get("Origin", own_origin) != own_origin or site not in _OWN_SITES:
        return web.json_response({"message": "Cross-origin requests are refused"}, status=403)
    return await handler(request)


@web.middleware
async def explain_mistakes(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except SetupError as error:
        return web.json_response({"message": str(error)}, status=400)
