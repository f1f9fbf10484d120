import re

from aiohttp import web
from aiohttp.typedefs import Handler

from nyxid_sandbox.api import (
    agent_keys,
    approvals,
    apps,
    catalog,
    channel_bots,
    channel_events,
    channel_replies,
    connections,
    console,
    delegation,
    identity,
    keys,
    llm,
    public_catalog,
    user_services,
)
from nyxid_sandbox.control.app import create_control_app
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.oidc import authorize, bindings, discovery, token
from nyxid_sandbox.proxy import handler as proxy
from nyxid_sandbox.world import WORLD, World

MAX_REQUEST_BYTES = 100 * 1024 * 1024

_UNLIMITED = ("/.well-known/", "/health", "/_sandbox/")
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def create_app(world: World) -> web.Application:
    app = web.Application(
        middlewares=[refuse_other_hosts, limit_rate, render_errors],
        client_max_size=MAX_REQUEST_BYTES,
    )
    app[WORLD] = world
    api = (proxy, keys, catalog, public_catalog, identity, delegation, llm)
    management = (connections, user_services, agent_keys, approvals, apps, console)
    relay = (channel_bots, channel_events, channel_replies)
    for module in (*api, *management, *relay, discovery, authorize, token, bindings):
        app.add_routes(module.routes)
    app.add_subapp("/_sandbox/", create_control_app(world))
    app.on_cleanup.append(close_providers)
    return app


@web.middleware
async def refuse_other_hosts(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse a request whose Host is not loopback, to prevent DNS rebinding."""
    if not _LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
        return web.json_response({"message": "The sandbox answers on loopback only"}, status=403)
    return await handler(request)


@web.middleware
async def limit_rate(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Apply the server-wide rate limit, before routing and authentication as NyxID does."""
    limit = request.app[WORLD].rate_limit
    if limit is None or request.path.startswith(_UNLIMITED) or limit.admit():
        return await handler(request)
    refusal = NyxIdError(1005)
    if not limit.sends_retry_after:
        refusal.headers.clear()
    return refusal.response()


@web.middleware
async def render_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except NyxIdError as error:
        return error.response()


async def close_providers(app: web.Application) -> None:
    world = app[WORLD]
    for provider in (*(s.provider for s in world.services.values()), *world.retired_providers):
        await provider.close()
