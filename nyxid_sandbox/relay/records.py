"""Bots, their routes, and the messages that pass through them."""

import secrets
import time
from dataclasses import dataclass, field

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.journal import Journal
from nyxid_sandbox.rate_limit import RateLimit
from nyxid_sandbox.wire import Json, new_id, timestamp

ANY_CHAT = "*"
EDITS_PER_SECOND, EDIT_BURST = 10, 20


def serial_number() -> int:
    return 10**11 + secrets.randbelow(9 * 10**11)


@dataclass(frozen=True, kw_only=True)
class Event:
    """A message on a chat platform. A redelivery reuses the same event."""

    text: str | None
    sender: str
    name: str
    chat: str
    group: bool
    tenant: str
    attachments: list[Json]
    number: int = field(default_factory=serial_number)
    at: float = field(default_factory=time.time)


@dataclass(kw_only=True)
class Route:
    """What NyxID calls a conversation: a rule that gives some of a bot's messages to a key."""

    key_id: str
    chat: str = ANY_CHAT
    sender: str | None = None
    chat_type: str = "private"
    is_default: bool = True
    id: str = field(default_factory=new_id)
    created_at: str = field(default_factory=timestamp)


@dataclass(kw_only=True, eq=False)
class Bot:
    owner: Account
    platform: str
    label: str
    id: str = field(default_factory=new_id)
    created_at: str = field(default_factory=timestamp)
    is_active: bool = True
    routes: dict[str, Route] = field(default_factory=dict)
    received: list["Inbound"] = field(default_factory=list)
    sent: list["Outbound"] = field(default_factory=list)
    reply_attempts: Journal = field(default_factory=Journal)
    sends_to_refuse: int = 0

    def route_for(self, event: Event) -> Route | None:
        routes = self.routes.values()
        for sender in (event.sender, None):
            for route in routes:
                if (route.chat, route.sender) == (event.chat, sender):
                    return route
        return next((route for route in routes if route.is_default), None)


@dataclass(kw_only=True, eq=False)
class Inbound:
    bot: Bot
    route: Route
    event: Event
    id: str = field(default_factory=new_id)
    created_at: str = field(default_factory=timestamp)
    token_spent: bool = False


@dataclass(kw_only=True, eq=False)
class Outbound:
    inbound: Inbound
    platform_message_id: str
    text: str | None
    id: str = field(default_factory=new_id)
    created_at: str = field(default_factory=timestamp)
    edits: RateLimit = field(default_factory=lambda: RateLimit(EDITS_PER_SECOND, EDIT_BURST))


class Relay:
    def __init__(self) -> None:
        self.bots: dict[str, Bot] = {}
        self.bots_by_route: dict[str, Bot] = {}
        # Those with no bot, by their owner's id and their own.
        self.device_routes: dict[tuple[str, str], Route] = {}
        self.inbound: dict[str, Inbound] = {}
        # By the platform's id for the message.
        self.outbound: dict[str, Outbound] = {}
        self._bots_by_owner: dict[str, list[Bot]] = {}

    def add_bot(self, bot: Bot) -> Bot:
        self.bots[bot.id] = bot
        self._bots_by_owner.setdefault(bot.owner.id, []).append(bot)
        return bot

    def bots_of(self, owner_id: str) -> list[Bot]:
        return [bot for bot in self._bots_by_owner.get(owner_id, ()) if bot.is_active]

    def add_route(self, bot: Bot, route: Route) -> Route:
        if route.is_default:
            for earlier in bot.routes.values():
                earlier.is_default = False
        bot.routes[route.id] = route
        self.bots_by_route[route.id] = bot
        return route

    def add_inbound(self, inbound: Inbound) -> Inbound:
        self.inbound[inbound.id] = inbound
        inbound.bot.received.append(inbound)
        return inbound

    def add_outbound(self, outbound: Outbound) -> Outbound:
        self.outbound[outbound.platform_message_id] = outbound
        outbound.inbound.bot.sent.append(outbound)
        return outbound
