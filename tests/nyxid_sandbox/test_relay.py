import hashlib
import hmac
import json

import httpx
import jwt
import pytest

from tests.support.relay import Bot

REPLY = "/channel-relay/reply"


@pytest.fixture
def bot(sandbox, owner, tracker):
    """Its callback goes to a route that refuses a POST."""
    return Bot.create(sandbox, owner, f"{sandbox.url}/health", [tracker])


@pytest.fixture
def reply(wire):
    def reply(bearer, message_id, text="Hello", path=REPLY, **more):
        body = {"message_id": message_id, "reply": {"text": text}} | more
        return wire.call(bearer, f"/api/v1{path}", "POST", json=body)

    return reply


def error(response):
    return response.status_code, response.json()["error_code"]


def token(delivery):
    return delivery.json["reply_token"]


def test_a_callback_is_signed_and_sent_once(sandbox, wire, owner, start_api):
    agent = start_api()
    bot = Bot.create(sandbox, owner, f"{agent.url}/callback")

    delivery = bot.say("héllo")

    (seen,) = agent.seen
    signed = seen["headers"]["X-NyxID-Callback-Token"]
    keys = jwt.PyJWKSet.from_dict(wire.get("/.well-known/jwks.json").json())
    key = keys[jwt.get_unverified_header(signed)["kid"]]
    claims = jwt.decode(signed, key, audience="channel-relay/callback", issuer=sandbox.url)
    assert (delivery.status, seen["body"]) == (200, delivery.body)
    assert "sub" not in claims
    assert claims["body_sha256"] == hashlib.sha256(seen["body"]).hexdigest()
    assert (claims["jti"], claims["api_key_id"]) == (delivery.json["correlation_id"], bot.key_id)
    secret = hashlib.sha256(bot.key.encode()).hexdigest().encode()
    assert seen["headers"]["X-NyxID-Signature"] == hmac.digest(secret, seen["body"], "sha256").hex()

    silent = Bot.create(sandbox, owner, f"{agent.url}/hang-up")
    assert (silent.say("hello").status, len(agent.seen)) == (None, 2)


def test_the_user_token_is_the_owners_and_dies_with_the_key(
    sandbox, wire, owner, bot, echo, tracker
):
    user_token = bot.compose("hello").headers["X-NyxID-User-Token"]

    assert wire.call(user_token, "/oauth/userinfo").json()["sub"] == owner.id
    assert wire.proxy(user_token, tracker, "/issues").status_code == 200
    assert error(wire.proxy(user_token, echo, "/x")) == (403, 9000)
    sandbox.revoke(bot.key)
    assert error(wire.proxy(user_token, tracker, "/issues")) == (401, 1001)
    assert bot.say("dropped").message_id is None


@pytest.mark.parametrize(
    ("platform", "private", "group"),
    [
        ("telegram", '"type": "private"', '"type": "supergroup"'),
        ("discord", '"channel_type": 1', '"guild_id"'),
        ("lark", '"chat_type": "p2p"', '"chat_type": "group"'),
        ("slack", '"channel_type": "im"', '"channel_type": "channel"'),
    ],
)
def test_only_the_raw_data_tells_a_group_or_a_redelivery(sandbox, owner, platform, private, group):
    bot = Bot.create(sandbox, owner, f"{sandbox.url}/health", platform=platform)

    alone, among = bot.compose("hello"), bot.compose("hello", group=True)
    again = bot.redeliver(among)

    assert among.json["conversation"] == alone.json["conversation"] | {"platform_id": among.chat}
    assert private in json.dumps(alone.json["raw_platform_data"])
    assert group in json.dumps(among.json["raw_platform_data"])
    assert again.json["raw_platform_data"] == among.json["raw_platform_data"]
    assert (again.status, again.message_id == among.message_id) == (405, False)


def test_the_narrowest_route_wins(nyxid, bot):
    def route(**where):
        order = {"channel_bot_id": bot.id, "agent_api_key_id": bot.key_id} | where
        return nyxid.ok("POST", "/channel-conversations", **order)["id"]

    def routed(sender, chat):
        return bot.compose("hello", sender, chat).json["conversation"]["id"]

    default, chat = route(), route(platform_conversation_id="7")
    both = route(platform_conversation_id="7", platform_sender_id="1")

    assert [routed("1", "7"), routed("2", "7"), routed("1", "8")] == [both, chat, default]
    nyxid.delete(f"/channel-conversations/{default}")
    assert bot.compose("hello").message_id is None


def test_registration_is_refused_as_nyxid_refuses_it(sandbox, nyxid, nyxid_as, bot):
    slack = {"platform": "slack", "bot_token": "t", "label": "Bot"}
    silent = nyxid.ok("POST", "/api-keys", name="No callback")
    route = {"channel_bot_id": bot.id, "agent_api_key_id": silent["id"]}
    stranger = nyxid_as(sandbox.token(sandbox.user()))

    assert error(nyxid.post("/channel-bots", json=slack)) == (400, 1008)
    assert error(nyxid_as(bot.key).post("/channel-bots", json=slack)) == (403, 1002)
    assert error(nyxid.post("/channel-conversations", json=route)) == (400, 1008)
    route["agent_api_key_id"] = stranger.ok("POST", "/api-keys", name="B", callback_url="b")["id"]
    assert error(stranger.post("/channel-conversations", json=route)) == (404, 10000)


def test_a_key_can_be_matched_to_its_id(sandbox, owner, nyxid, nyxid_as, bot):
    messages = f"/channel-relay/messages/{bot.route_id}"
    bot.compose("hello")

    assert nyxid.ok("GET", f"/api-keys/{bot.key_id}")["key_prefix"] == bot.key[:17]
    assert nyxid_as(bot.key).ok("GET", messages)["total"] == 1
    assert error(nyxid_as(sandbox.key(owner)).get(messages)) == (403, 1002)


def test_a_token_replies_once_and_the_key_again(sandbox, owner, bot, reply):
    first, other = bot.compose("one"), bot.compose("two", reply_claims={"exp": 1})

    assert error(reply(token(first), other.message_id)) == (401, 1001)
    assert reply(token(first), first.message_id).status_code == 200
    assert error(reply(token(first), first.message_id)) == (401, 1001)
    assert error(reply(token(other), other.message_id)) == (401, 2001)
    assert error(reply(sandbox.key(owner), first.message_id)) == (403, 1002)
    assert error(reply(bot.key, "unknown")) == (404, 1003)
    assert reply(bot.key, first.message_id, "Again").status_code == 200

    said = [{"message_id": first.message_id, "chat": "5512", "text": t} for t in ("Hello", "Again")]
    assert (bot.replies(), bot.replies(other)) == (said, [])
    assert [(each["bearer"], each["status"]) for each in bot.reply_attempts()] == [
        *(("reply_token", status) for status in (401, 200, 401, 401)),
        *(("agent_key", status) for status in (403, 404, 200)),
    ]


def test_a_refused_reply_spends_its_token(nyxid, bot, reply):
    bot.refuse_sends()
    for text, code in [("", 1008), ("Hi", 10005), ("a_b", 10005), ("x" * 4097, 10005)]:
        delivery = bot.compose("hello")
        assert error(reply(token(delivery), delivery.message_id, text))[1] == code
        assert error(reply(token(delivery), delivery.message_id)) == (401, 1001)

    assert bot.replies() == []
    assert reply(bot.key, delivery.message_id, r"a\_b *c* `_` [d](e_f)").status_code == 200
    nyxid.delete(f"/channel-bots/{bot.id}")
    assert error(reply(bot.key, delivery.message_id)) == (400, 10001)


def test_an_answer_can_be_lost_before_or_after_the_text_is_sent(sandbox, owner, bot, reply):
    delivery = bot.compose("hello")
    for act in (False, True):
        sandbox.fault(owner, REPLY, drop=True, act=act)
        with pytest.raises(httpx.RemoteProtocolError):
            reply(token(delivery), delivery.message_id)
        assert len(bot.replies()) == act

    assert [each["status"] for each in bot.reply_attempts()] == [None, None]


def test_a_reply_can_be_edited(bot, reply):
    delivery, unused = bot.compose("one"), bot.compose("two")
    sent = reply(token(delivery), delivery.message_id).json()

    def edit(bearer, **more):
        return reply(bearer, sent["platform_message_id"], "Edited", f"{REPLY}/update", **more)

    assert error(edit(token(unused))) == (401, 1001)
    assert error(edit(bot.key)) == (400, 1008)
    assert edit(bot.key, outbound_message_id=sent["message_id"]).status_code == 200
    assert edit(token(delivery)).json()["upstream_message_id"] == sent["platform_message_id"]
    assert [each["text"] for each in bot.replies()] == ["Edited"]


def test_a_composed_callback_can_lie(bot):
    delivery = bot.compose("hello", claims={"exp": 1, "jti": None}, body={"reply_token": None})

    signed = delivery.headers["X-NyxID-Callback-Token"]
    claims = jwt.decode(signed, options={"verify_signature": False})
    assert (claims["exp"], "jti" in claims, "reply_token" in delivery.json) == (1, False, False)
    assert claims["body_sha256"] == hashlib.sha256(delivery.body).hexdigest()


def test_the_demo_bot_takes_one_request(sandbox, reply):
    made = sandbox.control("POST", "/demo/bot", {"callback_url": f"{sandbox.url}/health"})

    said = sandbox.control("POST", f"/bots/{made['id']}/messages", {"text": "hello"})

    assert reply(made["key"], said["message_id"]).status_code == 200
