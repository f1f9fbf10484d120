"""A chat platform's bot behind the sandbox's Channel Bot Relay, and the people who write to it."""

import json
from dataclasses import dataclass, field

from tests.support.management import NyxId
from tests.support.sandbox import Sandbox

# What the platforms issue. The sandbox checks only that they are given.
PLATFORM_SECRETS = dict.fromkeys(
    ("bot_token", "app_id", "app_secret", "verification_token", "public_key"), "from-the-platform"
)


@dataclass(frozen=True)
class Delivery:
    """`status` is None if it was not sent or not answered; `message_id` too, if it was dropped."""

    message_id: str | None
    status: int | None
    chat: str
    headers: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Bot:
    sandbox: Sandbox = field(repr=False)
    id: str
    platform: str
    route_id: str
    key_id: str
    key: str = field(repr=False)

    @classmethod
    def create(cls, sandbox, owner, callback_url, services=(), platform="telegram"):
        """Register a bot, a key and the default route. `services=None` allows the key all."""
        with NyxId(sandbox, sandbox.token(owner)) as nyxid:
            bot = nyxid.ok(
                "POST", "/channel-bots", platform=platform, label="Bot", **PLATFORM_SECRETS
            )
            key = nyxid.ok(
                "POST",
                "/api-keys",
                name="Bot",
                scopes="proxy",
                callback_url=callback_url,
                allow_all_services=services is None,
                allowed_service_ids=[getattr(each, "id", each) for each in services or ()],
                allow_all_nodes=True,
            )
            route = nyxid.ok(
                "POST",
                "/channel-conversations",
                channel_bot_id=bot["id"],
                agent_api_key_id=key["id"],
            )
        return cls(sandbox, bot["id"], platform, route["id"], key["id"], key["full_key"])

    def say(
        self, text, sender="5512", chat=None, group=False, name="Sender", attachments=None, **more
    ):
        """Have the sandbox post the callback. `tenant=` names another workspace or server."""
        order = {"text": text, "sender": sender, "chat": chat, "group": group, "name": name}
        order |= {"attachments": attachments, **more}
        return self._deliver("/messages", {k: v for k, v in order.items() if v is not None})

    def compose(self, text, *where, claims=None, body=None, reply_claims=None, **options):
        """As `say`, but nothing is sent. The message is real, and can be replied to.

        `claims` of the callback token, `reply_claims` and top-level `body` fields replace the
        true ones before signing. One of None is left out.
        """
        overrides = {"claims": claims, "body": body, "reply_claims": reply_claims}
        return self.say(text, *where, send=False, **overrides, **options)

    def redeliver(self, delivery, send=True):
        """As the platform does: the same event, to which NyxID gives a new `message_id`."""
        return self._deliver("/redeliveries", {"message_id": delivery.message_id, "send": send})

    def replies(self, delivery=None):
        """What reached the platform, after any edits: `{message_id, chat, text}`."""
        replies = self._control("GET", "/replies")
        return [r for r in replies if delivery is None or r["message_id"] == delivery.message_id]

    def reply_attempts(self):
        """`{message_id, bearer, status}`, where `bearer` is reply_token, agent_key or other.

        `status` is None while the request waits, and if its answer was lost.
        """
        return self._control("GET", "/reply-attempts")

    def refuse_sends(self, times=1):
        """The platform fails: a 502 from NyxID, which has spent the reply token by then."""
        self._control("PUT", "/outage", {"times": times})

    def _deliver(self, path, order):
        answer = self._control("POST", path, order)
        return Delivery(**answer | {"body": answer["body"].encode()})

    def _control(self, method, path, order=None):
        return self.sandbox.control(method, f"/bots/{self.id}{path}", order)
