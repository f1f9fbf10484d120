"""An agent's answers to the messages that were relayed to it."""

import json
from collections.abc import Callable

from aiohttp import web

from nyxid_sandbox.accounts import Traffic
from nyxid_sandbox.api.bodies import TEXT, body_of
from nyxid_sandbox.callers import RELAY_AGENT, Caller, Credential
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to, parse, serve
from nyxid_sandbox.relay.platforms import PLATFORMS
from nyxid_sandbox.relay.records import Bot, Inbound, Outbound, serial_number
from nyxid_sandbox.relay.repliers import Replier
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json, timestamp
from nyxid_sandbox.world import WORLD, World

routes = web.RouteTableDef()

MAX_PAGE = 100

_BODY = body_of(
    "message_id",
    "reply",
    message_id=TEXT,
    outbound_message_id=TEXT,
    reply=body_of(text={"type": ["string", "null"]}),
)


@routes.post(f"{API_PREFIX}/channel-relay/reply")
async def reply(request: web.Request) -> web.StreamResponse:
    world, content = request.app[WORLD], await request.read()
    replier = Replier.holding(world, Credential.presented_in(request.headers))
    message_id = _message_id_in(content)
    inbound = world.relay.inbound.get(message_id or "")
    bot = inbound.bot if inbound else replier.bot
    attempt: Json = {"message_id": message_id, "bearer": replier.kind, "status": None}
    if bot:
        bot.reply_attempts.add(attempt)
    try:
        response = await _serve(request, content, replier, bot, _send)
    except (NyxIdError, web.HTTPException) as refusal:
        attempt["status"] = refusal.status
        raise
    if request.transport is not None and not request.transport.is_closing():
        attempt["status"] = response.status
    return response


@routes.post(f"{API_PREFIX}/channel-relay/reply/update")
async def update_reply(request: web.Request) -> web.StreamResponse:
    content = await request.read()
    replier = Replier.holding(request.app[WORLD], Credential.presented_in(request.headers))
    return await _serve(request, content, replier, replier.bot, _edit)


@routes.get(f"{API_PREFIX}/channel-relay/messages/{{route:{SEGMENT}}}")
@open_to(RELAY_AGENT)
def list_messages(request: web.Request, world: World, caller: Caller) -> web.Response:
    route_id = request.match_info["route"]
    bot = world.relay.bots_by_route.get(route_id)
    if bot is None or route_id not in bot.routes:
        raise NyxIdError(1003, "No such route")
    if bot.routes[route_id].key_id != caller.key_id:
        raise NyxIdError(1002, "This key is not the route's agent")
    try:
        page = max(int(request.query.get("page", 1)), 1)
        size = min(max(int(request.query.get("per_page", 50)), 1), MAX_PAGE)
    except ValueError as error:
        raise web.HTTPBadRequest(text="page and per_page must be numbers") from error
    messages = [_describe(bot, m, "inbound") for m in bot.received if m.route.id == route_id]
    messages += [_describe(bot, m, "outbound") for m in bot.sent if m.inbound.route.id == route_id]
    messages.sort(key=lambda message: message["created_at"], reverse=True)
    shown = messages[(page - 1) * size : page * size]
    return web.json_response(
        {"messages": shown, "total": len(messages), "page": page, "per_page": size}
    )


async def _serve(
    request: web.Request,
    content: bytes,
    replier: Replier,
    bot: Bot | None,
    act: Callable[[World, Replier, Json], Json],
) -> web.StreamResponse:
    def answer() -> web.Response:
        body = parse(request, content, _BODY)
        replier.authenticate()
        return web.json_response(act(replier.world, replier, body))

    notes = Credential.presented_in(request.headers).describe()
    return await serve(request, _traffic(replier, bot), notes, answer)


def _traffic(replier: Replier, bot: Bot | None) -> Traffic:
    if bot:
        return bot.owner.traffic
    return replier.caller.account.traffic if replier.caller else replier.world.anonymous_traffic


def _message_id_in(content: bytes) -> str | None:
    try:
        message_id = json.loads(content)["message_id"]
    except (ValueError, LookupError, TypeError):
        return None
    return message_id if isinstance(message_id, str) else None


def _send(world: World, replier: Replier, body: Json) -> Json:
    if (inbound := world.relay.inbound.get(body["message_id"])) is None:
        raise NyxIdError(1003, "No such message")
    replier.authorize(inbound)
    # The token is spent before the reply is looked at, so a refusal costs it too.
    if replier.token:
        if inbound.token_spent:
            raise NyxIdError(1001, "Reply token already used")
        inbound.token_spent = True
    text = _accepted_text(inbound.bot, body["reply"])
    platform_id = PLATFORMS[inbound.bot.platform].message_id(serial_number())
    outbound = Outbound(inbound=inbound, platform_message_id=platform_id, text=text)
    world.relay.add_outbound(outbound)
    return {"message_id": outbound.id, "platform_message_id": platform_id}


def _edit(world: World, replier: Replier, body: Json) -> Json:
    if replier.token:
        answered = world.relay.inbound.get(replier.token.get("inbound_message_id", ""))
        if answered is None or not answered.token_spent:
            raise NyxIdError(1001, "The reply token has sent nothing to edit")
    outbound = world.relay.outbound.get(body["message_id"])
    if outbound is None or body.get("outbound_message_id", outbound.id) != outbound.id:
        raise NyxIdError(1003, "No such reply")
    replier.authorize(outbound.inbound)
    bot = outbound.inbound.bot
    # Telegram numbers messages within each chat, so its id alone names none.
    if bot.platform == "telegram" and not replier.token and "outbound_message_id" not in body:
        raise NyxIdError(1008, "A key needs outbound_message_id to edit on Telegram")
    if not outbound.edits.admit():
        raise NyxIdError(1005)
    outbound.text = _accepted_text(bot, body["reply"])
    return {"upstream_message_id": outbound.platform_message_id, "edited_at": timestamp()}


def _accepted_text(bot: Bot, reply: Json) -> str | None:
    platform, metadata = PLATFORMS[bot.platform], reply.get("metadata")
    text: str | None = reply.get("text")
    if not text and not (
        platform.takes_cards and isinstance(metadata, dict) and "card" in metadata
    ):
        raise NyxIdError(1008, "A reply needs text, or on Lark and Feishu metadata.card")
    if bot.sends_to_refuse:
        bot.sends_to_refuse -= 1
        raise NyxIdError(10005, f"{bot.platform} is not available")
    if objection := text and platform.objection_to(text):
        raise NyxIdError(10005, f"{bot.platform} refused: {objection}")
    return text


def _describe(bot: Bot, message: Inbound | Outbound, direction: str) -> Json:
    return {
        "id": message.id,
        "direction": direction,
        "platform": bot.platform,
        "created_at": message.created_at,
    }
