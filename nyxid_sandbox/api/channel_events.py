"""A device's events, which NyxID hands to an agent as it does a bot's messages."""

import json

from aiohttp import web

from nyxid_sandbox.api.bodies import TEXT, body_of
from nyxid_sandbox.callers import RELAY_AGENT, Credential, identify
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import parse
from nyxid_sandbox.relay import callback
from nyxid_sandbox.wire import API_PREFIX, SEGMENT, new_id
from nyxid_sandbox.world import WORLD

routes = web.RouteTableDef()

_FIELDS = ("event_id", "source", "type", "timestamp")
_EVENT = body_of(*_FIELDS, **dict.fromkeys(_FIELDS, TEXT), payload={}, metadata={})


@routes.post(f"{API_PREFIX}/channel-events/{{route:{SEGMENT}}}")
async def post_event(request: web.Request) -> web.Response:
    world = request.app[WORLD]
    caller = RELAY_AGENT.admit(identify(world, Credential.presented_in(request.headers)))
    event = parse(request, await request.read(), _EVENT)
    route = world.relay.device_routes.get((caller.account.id, request.match_info["route"]))
    key = world.live_key(caller.account.id, caller.key_id)
    if route is None or key is None or route.key_id != key.id or key.callback_url is None:
        raise NyxIdError(1001, "No such route for this key")
    document = {
        "message_id": new_id(),
        "correlation_id": new_id(),
        "platform": "device",
        "agent": {"api_key_id": key.id, "name": key.name},
        "conversation": {"id": route.id, "platform_id": route.chat, "type": route.chat_type},
        "sender": {"platform_id": event["source"]},
        "content": {"type": event["type"], "text": json.dumps(event, ensure_ascii=False)},
        "timestamp": event["timestamp"],
    }
    status = await callback.send(key.callback_url, callback.sign(world, key, document))
    if status is None or not 200 <= status < 300:
        raise NyxIdError(10004, "The agent did not take the event")
    return web.json_response({"status": "accepted", "event_id": event["event_id"]})
