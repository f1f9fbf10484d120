"""Saves bots, their routes and their messages."""

from nyxid_sandbox.relay.records import Bot, Event, Inbound, Outbound, Relay, Route
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import World

_BOT = ("id", "platform", "label", "created_at", "is_active")
_OUTBOUND = ("id", "platform_message_id", "text", "created_at")


def dump(relay: Relay) -> Json:
    return {
        "bots": [
            _fields(bot, _BOT) | {"owner": bot.owner.id, "routes": bot.routes}
            for bot in relay.bots.values()
        ],
        "bots_by_route": {route_id: bot.id for route_id, bot in relay.bots_by_route.items()},
        "device_routes": [
            [owner_id, route] for (owner_id, _), route in relay.device_routes.items()
        ],
        "inbound": [vars(each) | {"bot": each.bot.id} for each in relay.inbound.values()],
        "outbound": [
            _fields(each, _OUTBOUND) | {"inbound": each.inbound.id}
            for each in relay.outbound.values()
        ],
    }


def load(world: World, saved: Json) -> None:
    relay = world.relay
    for each in saved["bots"]:
        routes = {id: Route(**route) for id, route in each["routes"].items()}
        relay.add_bot(Bot(**each | {"owner": world.accounts[each["owner"]], "routes": routes}))
    relay.bots_by_route = {id: relay.bots[bot_id] for id, bot_id in saved["bots_by_route"].items()}
    for owner_id, each in saved["device_routes"]:
        relay.device_routes[owner_id, each["id"]] = Route(**each)
    for each in saved["inbound"]:
        bot = relay.bots[each["bot"]]
        # Its route may have been deleted since.
        route = bot.routes.get(each["route"]["id"]) or Route(**each["route"])
        linked = {"bot": bot, "route": route, "event": Event(**each["event"])}
        relay.add_inbound(Inbound(**each | linked))
    for each in saved["outbound"]:
        relay.add_outbound(Outbound(**each | {"inbound": relay.inbound[each["inbound"]]}))


def _fields(record: object, names: tuple[str, ...]) -> Json:
    return {name: getattr(record, name) for name in names}
