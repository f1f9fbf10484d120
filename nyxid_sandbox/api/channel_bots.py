"""Registering a chat platform's bot, and routing its messages to Agent Keys."""

from aiohttp import web

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.api.bodies import FLAG, TEXT, body_of
from nyxid_sandbox.callers import ACCOUNT, MANAGEMENT, Caller
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import open_to, taking
from nyxid_sandbox.relay.platforms import PLATFORMS
from nyxid_sandbox.relay.records import ANY_CHAT, Bot, Route
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, Json
from nyxid_sandbox.world import World

routes = web.RouteTableDef()

MAX_LABEL = 128
MAX_CHAT_ID = 256

_SECRETS = {name: TEXT for platform in PLATFORMS.values() for name in platform.secrets}
_NEW_BOT = body_of(
    "platform", "bot_token", "label", platform=TEXT, bot_token=TEXT, label=TEXT, **_SECRETS
)
_NEW_ROUTE = body_of(
    "agent_api_key_id",
    platform=TEXT,
    channel_bot_id=TEXT,
    agent_api_key_id=TEXT,
    platform_conversation_id=TEXT,
    platform_conversation_type=TEXT,
    platform_sender_id=TEXT,
    default_agent=FLAG,
)


@routes.post(f"{API_PREFIX}/channel-bots")
@taking(MANAGEMENT, _NEW_BOT)
def create_bot(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    if body["platform"] not in PLATFORMS:
        raise NyxIdError(1008, f"platform must be one of {', '.join(PLATFORMS)}")
    if not 0 < len(label := body["label"].strip()) <= MAX_LABEL:
        raise NyxIdError(1008, f"label must have 1 to {MAX_LABEL} characters")
    for name in ("bot_token", *PLATFORMS[body["platform"]].secrets):
        if not body.get(name, "").strip():
            raise NyxIdError(1008, f"{name} is required")
    bot = world.relay.add_bot(Bot(owner=caller.account, platform=body["platform"], label=label))
    return web.json_response(_describe_bot(bot), status=201)


@routes.get(f"{API_PREFIX}/channel-bots")
@open_to(ACCOUNT)
def list_bots(request: web.Request, world: World, caller: Caller) -> web.Response:
    bots = [_describe_bot(bot) for bot in world.relay.bots_of(caller.account.id)]
    return web.json_response({"bots": bots, "total": len(bots)})


@routes.delete(f"{API_PREFIX}/channel-bots/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def delete_bot(request: web.Request, world: World, caller: Caller) -> web.Response:
    _own_bot(world, caller.account, request.match_info["id"]).is_active = False
    return web.Response(status=204)


@routes.post(f"{API_PREFIX}/channel-conversations")
@taking(MANAGEMENT, _NEW_ROUTE)
def create_route(request: web.Request, world: World, caller: Caller, body: Json) -> web.Response:
    chat, sender = body.get("platform_conversation_id") or ANY_CHAT, body.get("platform_sender_id")
    if len(chat) > MAX_CHAT_ID:
        raise NyxIdError(1008, f"platform_conversation_id is over {MAX_CHAT_ID} characters")
    if (key := world.live_key(caller.account.id, body["agent_api_key_id"])) is None:
        raise NyxIdError(1003, "API key not found")
    if not key.callback_url:
        raise NyxIdError(1008, "The API key has no callback_url")
    if body.get("platform") == "device":
        return _create_device_route(world, caller.account, key.id, chat, body)
    if "channel_bot_id" not in body:
        raise NyxIdError(1008, "channel_bot_id is required")
    bot = _own_bot(world, caller.account, body["channel_bot_id"])
    route = Route(
        key_id=key.id,
        chat=chat,
        sender=sender,
        chat_type=body.get("platform_conversation_type", "private"),
        is_default=body.get("default_agent") or (chat == ANY_CHAT and sender is None),
    )
    return web.json_response(_describe_route(bot, world.relay.add_route(bot, route)), status=201)


@routes.get(f"{API_PREFIX}/channel-conversations")
@open_to(ACCOUNT)
def list_routes(request: web.Request, world: World, caller: Caller) -> web.Response:
    found = [
        _describe_route(bot, route)
        for bot in world.relay.bots_of(caller.account.id)
        for route in reversed(bot.routes.values())
        if request.query.get("bot_id", bot.id) == bot.id
    ]
    return web.json_response({"conversations": found, "total": len(found)})


@routes.delete(f"{API_PREFIX}/channel-conversations/{{id:{SEGMENT}}}")
@open_to(MANAGEMENT)
def delete_route(request: web.Request, world: World, caller: Caller) -> web.Response:
    if world.relay.device_routes.pop((caller.account.id, request.match_info["id"]), None):
        return web.Response(status=204)
    bot = world.relay.bots_by_route.get(request.match_info["id"])
    if bot is None or bot.owner is not caller.account:
        raise NyxIdError(1003, "No such route")
    bot.routes.pop(request.match_info["id"], None)
    return web.Response(status=204)


def _create_device_route(
    world: World, account: Account, key_id: str, chat: str, body: Json
) -> web.Response:
    if chat == ANY_CHAT or "channel_bot_id" in body:
        raise NyxIdError(1008, "A device's route has a platform_conversation_id, and no bot")
    route = Route(key_id=key_id, chat=chat, chat_type="device", is_default=False)
    world.relay.device_routes[account.id, route.id] = route
    return web.json_response({"id": route.id, "platform": "device"}, status=201)


def _own_bot(world: World, account: Account, bot_id: str) -> Bot:
    bot = world.relay.bots.get(bot_id)
    if bot is None or bot.owner is not account:
        raise NyxIdError(10000, bot_id)
    return bot


def _describe_bot(bot: Bot) -> Json:
    # NyxID can register only Telegram's webhook itself. The others are proved by a first message.
    is_proved = bot.platform == "telegram" or bot.received
    return {
        "id": bot.id,
        "platform": bot.platform,
        "label": bot.label,
        "platform_bot_username": "sandbox_bot",
        "status": "active" if is_proved else "pending_webhook",
        "is_active": bot.is_active,
        "created_at": bot.created_at,
        "user_id": bot.owner.id,
    }


def _describe_route(bot: Bot, route: Route) -> Json:
    return {
        "id": route.id,
        "channel_bot_id": bot.id,
        "platform": bot.platform,
        "platform_conversation_id": route.chat,
        "platform_conversation_type": route.chat_type,
        "agent_api_key_id": route.key_id,
        "default_agent": route.is_default,
        "is_active": True,
        "created_at": route.created_at,
    } | ({"platform_sender_id": route.sender} if route.sender else {})
