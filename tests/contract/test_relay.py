"""The relay's callback. A bot needs a live chat platform, so a device channel sets it off:
NyxID signs and posts both in the same way."""

import json
from uuid import uuid4

import pytest
from django.utils import timezone

from connected_services.callers import tokens
from connected_services.nyxid import agent_keys, relay
from foundation.refusals import Refusal
from tests.contract.account import ask, refusal


@pytest.fixture
def key(account, echo):
    return account.key(callback_url=f"{echo.url}/callback")


@pytest.fixture
def post_event(account, key):
    route = account.make(
        "/channel-conversations",
        platform="device",
        agent_api_key_id=key.id,
        platform_conversation_id=f"chat-{key.id}",
    )

    def post(credential=key.credential):
        event = {"event_id": str(uuid4()), "source": "sender-1", "type": "text"}
        event |= {"timestamp": timezone.now().isoformat(), "payload": "Héllo"}
        return ask("POST", f"/api/v1/channel-events/{route['id']}", credential, json=event)

    return post


def claims_of(request):
    token = request.headers[relay.CALLBACK_TOKEN_HEADER]
    return tokens.verified_claims(token, audience=relay.CALLBACK_AUDIENCE)


def test_a_callback_is_signed_for_its_body_and_names_its_key(post_event, key, echo):
    assert post_event().status == 200

    request = echo.only_request
    callback = relay.read_callback(claims_of(request), request.body)
    assert (request.method, request.target) == ("POST", "/callback")
    assert (callback.key_id, callback.chat_id) == (key.id, f"chat-{key.id}")
    assert (callback.sender_id, json.loads(callback.text)["payload"]) == ("sender-1", "Héllo")
    with pytest.raises(Refusal, match="another body"):
        relay.read_callback(claims_of(request), request.body + b" ")


def test_a_callback_that_fails_is_not_posted_again(post_event, echo):
    echo.reply(503)

    assert (post_event().status, len(echo.received)) == (502, 1)


def test_only_the_routes_key_sets_one_off(account, post_event, echo):
    assert (refusal(post_event(account.key().credential)), echo.received) == ((401, 1001), [])


def test_a_key_is_listed_with_its_callback_address(token, key, echo):
    listed = {each.id: each.callback_url for each in agent_keys.active_keys(token)}

    assert listed[key.id] == f"{echo.url}/callback"


def test_a_key_may_reply_but_not_to_an_unknown_message(key):
    reply = {"message_id": str(uuid4()), "reply": {"text": "Hello"}}

    answer = ask("POST", "/api/v1/channel-relay/reply", key.credential, json=reply)

    assert refusal(answer) == (404, 1003)
    assert relay.send_reply(key.credential, reply["message_id"], "Hello") is relay.Sending.REFUSED
