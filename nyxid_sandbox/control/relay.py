"""Control routes that send messages as a chat platform's users, and list a bot's replies."""

from dataclasses import replace

from aiohttp import web

from nyxid_sandbox import demo
from nyxid_sandbox.control.orders import FLAG, OBJECT, TEXT, look_up, nullable, read_order, shape
from nyxid_sandbox.relay import callback
from nyxid_sandbox.relay.platforms import PLATFORMS
from nyxid_sandbox.relay.records import Bot, Event, Inbound, Route
from nyxid_sandbox.wire import Json, new_id
from nyxid_sandbox.world import WORLD, World

routes = web.RouteTableDef()

DEFAULT_SENDER = "5512"

_DEMO_BOT = shape("callback_url", callback_url=TEXT, platform={"enum": list(PLATFORMS)})
_ATTACHMENT = {"type": "object", "required": ["content_type", "url"]}
_MESSAGE = shape(
    text=nullable(TEXT),
    sender=TEXT,
    name=TEXT,
    chat=TEXT,
    group=FLAG,
    tenant=TEXT,
    attachments={"type": "array", "items": _ATTACHMENT},
    send=FLAG,
    body=OBJECT,
    claims=OBJECT,
    reply_claims=OBJECT,
)


@routes.post("/demo/bot")
async def create_demo_bot(request: web.Request) -> web.Response:
    """Create a bot, its Agent Key and its route in one request, for the demo owner."""
    world, order = request.app[WORLD], await read_order(request, _DEMO_BOT)
    key = replace(
        demo.key_for(world, "owner"),
        id=new_id(),
        name="Demo bot",
        callback_url=order["callback_url"],
    )
    platform = order.get("platform", "telegram")
    bot = Bot(owner=world.accounts[key.owner_id], platform=platform, label=key.name)
    world.relay.add_route(world.relay.add_bot(bot), Route(key_id=key.id))
    return web.json_response({"id": bot.id, "key_id": key.id, "key": world.add_key(key)})


@routes.post("/bots/{id}/messages")
async def say(request: web.Request) -> web.Response:
    bot, order = _bot(request), await read_order(request, _MESSAGE)
    platform = PLATFORMS[bot.platform]
    sender, group = order.get("sender", DEFAULT_SENDER), order.get("group", False)
    event = Event(
        text=order.get("text"),
        sender=sender,
        name=order.get("name", "Sender"),
        chat=order.get(
            "chat", platform.group_chat if group else platform.private_chat.format(sender)
        ),
        group=group,
        tenant=order.get("tenant", platform.tenant),
        attachments=order.get("attachments", []),
    )
    return await _relay(request.app[WORLD], bot, event, order)


@routes.post("/bots/{id}/redeliveries")
async def redeliver(request: web.Request) -> web.Response:
    world = request.app[WORLD]
    order = await read_order(request, shape("message_id", message_id=TEXT, send=FLAG))
    event = look_up(world.relay.inbound, order["message_id"], "message").event
    return await _relay(world, _bot(request), event, order)


@routes.get("/bots/{id}/replies")
async def list_replies(request: web.Request) -> web.Response:
    return web.json_response(
        [
            {"message_id": each.inbound.id, "chat": each.inbound.event.chat, "text": each.text}
            for each in _bot(request).sent
        ]
    )


@routes.get("/bots/{id}/reply-attempts")
async def list_reply_attempts(request: web.Request) -> web.Response:
    return web.json_response(_bot(request).reply_attempts.entries())


@routes.put("/bots/{id}/outage")
async def refuse_sends(request: web.Request) -> web.Response:
    order = await read_order(request, shape("times", times={"type": "integer", "minimum": 0}))
    _bot(request).sends_to_refuse = order["times"]
    return web.json_response({})


async def _relay(world: World, bot: Bot, event: Event, order: Json) -> web.Response:
    route = bot.route_for(event) if bot.is_active else None
    key = world.live_key(bot.owner.id, route.key_id) if route else None
    if route is None or key is None or key.callback_url is None:
        dropped: Json = {"message_id": None, "status": None, "headers": {}, "body": ""}
        return web.json_response(dropped | {"chat": event.chat})
    inbound = world.relay.add_inbound(Inbound(bot=bot, route=route, event=event))
    signed = callback.compose(world, inbound, key, order)
    status = await callback.send(key.callback_url, signed) if order.get("send", True) else None
    return web.json_response(
        {
            "status": status,
            "message_id": inbound.id,
            "chat": event.chat,
            "headers": signed.headers,
            "body": signed.body.decode(),
        }
    )


def _bot(request: web.Request) -> Bot:
    return look_up(request.app[WORLD].relay.bots, request.match_info["id"], "bot")
