"""Authentication, journaling, rate limits and faults, applied before NyxID's own handlers."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from nyxid_sandbox.accounts import Traffic
from nyxid_sandbox.callers import Access, Caller, Credential, identify
from nyxid_sandbox.delivery import deliver
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.faults import hang_up
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import WORLD, World

Answer = Callable[[], web.Response | Awaitable[web.StreamResponse]]
CallerView = Callable[[web.Request, World, Caller], web.Response]
BodyView = Callable[[web.Request, World, Caller, Json], web.Response]

MAX_MANAGEMENT_BYTES = 1024 * 1024


def check_rate(traffic: Traffic) -> None:
    if traffic.rate_limit and not traffic.rate_limit.admit():
        raise NyxIdError(1005)


async def serve(
    request: web.Request, traffic: Traffic, notes: Json, answer: Answer
) -> web.StreamResponse:
    """Journal the request, then answer it, unless a fault is waiting for it."""
    traffic.journal.add({"method": request.method, "path": request.path, **notes})
    check_rate(traffic)
    fault = traffic.faults.take(request.method, request.path)
    if fault.act:
        with suppress(NyxIdError, web.HTTPException):  # A refusal is lost like any other answer.
            await _finished(answer)
    if fault.delay_before:
        await asyncio.sleep(fault.delay_before)
    if fault.drop:
        return hang_up(request)
    return await (deliver(request, fault.reply) if fault.reply else _finished(answer))


async def _finished(answer: Answer) -> web.StreamResponse:
    response = answer()
    return response if isinstance(response, web.Response) else await response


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


def taking(access: Access, schema: Json) -> Callable[[BodyView], Handler]:
    """As `open_to`, for a route with a JSON body. The view gets the known fields that are set."""

    def decorate(view: BodyView) -> Handler:
        async def handler(request: web.Request) -> web.StreamResponse:
            content = await request.read()

            def with_body(request: web.Request, world: World, caller: Caller) -> web.Response:
                return view(request, world, caller, parse(request, content, schema))

            return await open_to(access)(with_body)(request)

        return handler

    return decorate


def parse(request: web.Request, content: bytes, schema: Json) -> Json:
    """Parse and validate a JSON body. As in NyxID, a malformed one gets a plain-text error."""
    if len(content) > MAX_MANAGEMENT_BYTES:
        raise NyxIdError(11700)
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Expected Content-Type: application/json")
    try:
        body = json.loads(content)
    except ValueError as error:
        raise web.HTTPBadRequest(text="Failed to parse the request body as JSON") from error
    if not isinstance(body, dict):
        raise web.HTTPUnprocessableEntity(text="The JSON body must be an object")
    body = {name: body[name] for name in schema["properties"] if body.get(name) is not None}
    if problem := best_match(Draft202012Validator(schema).iter_errors(body)):
        raise web.HTTPUnprocessableEntity(text=f"{problem.json_path}: {problem.message}")
    return body


def public(document: Callable[[World], Json]) -> Handler:
    async def handler(request: web.Request) -> web.StreamResponse:
        world = request.app[WORLD]
        return await serve(
            request, world.anonymous_traffic, {}, lambda: web.json_response(document(world))
        )

    return handler
