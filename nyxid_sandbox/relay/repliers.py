"""Who may answer a relayed message: its reply token, or its route's Agent Key."""

from dataclasses import dataclass
from typing import Self

from nyxid_sandbox.callers import RELAY_AGENT, Caller, Credential, identify
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.relay.callback import REPLY_AUDIENCE
from nyxid_sandbox.relay.records import Bot, Inbound
from nyxid_sandbox.tokens import has_expired
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import World


@dataclass(frozen=True)
class Replier:
    world: World
    token: Json | None
    caller: Caller | None

    @classmethod
    def holding(cls, world: World, credential: Credential) -> Self:
        is_bearer = credential.header == "authorization"
        token = world.signer.read(credential.value, REPLY_AUDIENCE) if is_bearer else None
        return cls(world, token, identify(world, credential))

    @property
    def kind(self) -> str:
        if self.token:
            return "reply_token"
        return "agent_key" if self.caller and self.caller.key_id else "other"

    @property
    def bot(self) -> Bot | None:
        """Return the bot that this token or key is routed to, if any."""
        relay = self.world.relay
        if self.token:
            return relay.bots_by_route.get(self.token.get("conversation_id", ""))
        if self.caller:
            for bot in relay.bots_of(self.caller.account.id):
                if any(route.key_id == self.caller.key_id for route in bot.routes.values()):
                    return bot
        return None

    def authenticate(self) -> None:
        if self.token is None:
            RELAY_AGENT.admit(self.caller)
        elif has_expired(self.token):
            raise NyxIdError(2001)
        elif self.token.get("token_type") != "relay_reply":
            raise NyxIdError(1001, "This is not a reply token")

    def authorize(self, inbound: Inbound) -> None:
        bot, route = inbound.bot, inbound.route
        if self.token and self.token.get("inbound_message_id") != inbound.id:
            raise NyxIdError(1001, "The reply token is for another message")
        if route.id not in bot.routes:
            raise NyxIdError(1003, "The message's route is gone")
        if self.token:
            claimed = (self.token.get("conversation_id"), self.token.get("platform"))
            if claimed != (route.id, bot.platform):
                raise NyxIdError(1001, "The reply token is for another route")
            if self.world.live_key(bot.owner.id, self.token.get("api_key_id")) is None:
                raise NyxIdError(1001, "The reply token's key no longer works")
        elif self.caller is None or self.caller.key_id != route.key_id:
            raise NyxIdError(1002, "This key is not the route's agent")
        if not bot.is_active:
            raise NyxIdError(10001)
