"""What happens to a request for one of NyxID's own routes before its handler sees it."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from nyxid_sandbox.accounts import Traffic
from nyxid_sandbox.callers import Access, Caller, Credential, identify
from nyxid_sandbox.delivery import deliver
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.faults import hang_up
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import WORLD, World

CallerView = Callable[[web.Request, World, Caller], web.Response]


def check_rate(traffic: Traffic) -> None:
    if traffic.rate_limit and not traffic.rate_limit.admit():
        raise NyxIdError(1005)


async def serve(
    request: web.Request, traffic: Traffic, notes: Json, answer: Callable[[], web.Response]
) -> web.StreamResponse:
    """Journal the request, then answer it, unless a fault is waiting for it."""
    traffic.journal.add({"method": request.method, "path": request.path, **notes})
    check_rate(traffic)
    fault = traffic.faults.take(request.method, request.path)
    if fault.delay_before:
        await asyncio.sleep(fault.delay_before)
    if fault.drop:
        return hang_up(request)
    return await deliver(request, fault.reply) if fault.reply else answer()


def open_to(access: Access) -> Callable[[CallerView], Handler]:
    def decorate(view: CallerView) -> Handler:
        async def handler(request: web.Request) -> web.StreamResponse:
            world = request.app[WORLD]
            credential = Credential.presented_in(request.headers)
            caller = identify(world, credential)
            return await serve(
                request,
                caller.account.traffic if caller else world.anonymous_traffic,
                credential.describe(),
                lambda: view(request, world, access.admit(caller)),
            )

        return handler

    return decorate


def public(document: Callable[[World], Json]) -> Handler:
    async def handler(request: web.Request) -> web.StreamResponse:
        world = request.app[WORLD]
        return await serve(
            request, world.anonymous_traffic, {}, lambda: web.json_response(document(world))
        )

    return handler
