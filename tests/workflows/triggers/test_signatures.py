"""What a trigger accepts from each kind of sender, and what it refuses."""

import json
from datetime import UTC, datetime
from unittest import mock
from urllib.parse import quote, urlencode
from uuid import uuid4

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from connected_services.models import AuditEvent, VaultEntry
from foundation.refusals import Unauthorized
from tests.support.client import refusal
from tests.support.studio import assign, ok, workflow
from tests.support.triggers import SIGNERS, github_headers, post_trigger, trigger
from workflows import limits
from workflows.models import Incident
from workflows.triggers import signatures

INVALID = (401, "WEBHOOK_SIGNATURE_INVALID")
STALE = (401, "WEBHOOK_TIMESTAMP_STALE")
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
each_sender = pytest.mark.parametrize("signature", SIGNERS)


def test_the_published_examples_verify():
    """From GitHub's documentation, and from Standard Webhooks' reference libraries."""
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    github = {"X-Hub-Signature-256": f"sha256={digest}"}
    standard = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    secret, then = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", datetime.fromtimestamp(1614265330, UTC)

    hello = signatures.verify("github", "It's a Secret to Everybody", github, b"Hello, World!")
    with mock.patch.object(signatures.timezone, "now", return_value=then):
        message = signatures.verify("standard", secret, standard, b'{"test": 2432232314}')

    assert (hello.body, message.id) == ("Hello, World!", standard["webhook-id"])


@each_sender
def test_the_body_is_the_input_byte_for_byte_and_its_names_are_readable(studio, signature):
    text = workflow(assign("say", "${trigger.event} ${trigger.delivery_id} ${input}"))
    hook = trigger(studio.bind(text), signature)
    body = '{ "id":"d-1",  "type": "issues", "n": 1.10, "big": 12345678901234567890, "é":"\\u00e9"}'

    assert hook.run(body.encode(), "d-1")["finalOutput"] == f"issues d-1 {body}"


def test_a_run_that_no_delivery_started_has_no_event(studio):
    needs, copes = (
        studio.bind(workflow(assign("say", text))).run()
        for text in ("${trigger.event}", "${default(trigger.event, 'by hand')}")
    )

    assert "not started by a webhook delivery" in needs["finalError"]
    assert copes["finalOutput"] == "by hand"


@each_sender
def test_a_wrong_signature_starts_nothing(echoing, signature):
    hook, other = trigger(echoing, signature), trigger(echoing, signature)
    body, headers = hook.signed()
    name = next(name for name in headers if "signature" in name.lower())

    refused = [
        hook.post(body + b" ", headers),
        hook.post(*other.signed()),
        hook.post(body, {}),
        hook.post(body, headers | {name: headers[name][:-2]}),
        hook.post(body, headers | {name: "v1=,t=, sha256= v1,"}),
    ]

    assert {refusal(each) for each in refused} == {INVALID}
    assert (hook.deliveries(), hook.incidents()) == ([], [INVALID[1]])
    with pytest.raises(Unauthorized):
        signatures.verify(signature, hook.secret, dict.fromkeys(headers, "t=\xff,v1=\xe9"), body)


def test_standard_signs_its_id_and_its_time(echoing):
    hook = trigger(echoing, "standard")
    body, headers = hook.signed()
    later = str(int(headers["webhook-timestamp"]) + 1)

    assert refusal(hook.post(body, headers | {"webhook-id": "another"})) == INVALID
    assert refusal(hook.post(body, headers | {"webhook-timestamp": later})) == INVALID


@pytest.mark.parametrize(
    ("signature", "name", "among"),
    [
        ("standard", "webhook-signature", "v1,b2xk v1a,b3RoZXI= {} v1,bmV3"),
        ("stripe", "Stripe-Signature", "v1=00ff,{},v1=ff00,v0=aa"),
    ],
)
def test_one_good_signature_among_several_is_enough(echoing, signature, name, among):
    hook = trigger(echoing, signature)
    body, headers = hook.signed()
    downgraded = headers[name].replace("v1", "v0", 1)

    assert refusal(hook.post(body, headers | {name: among.format(downgraded)})) == INVALID
    assert hook.post(body, headers | {name: among.format(headers[name])}).status_code == 202


@pytest.mark.past_limit("SIGNATURE_TOLERANCE")
@pytest.mark.parametrize("signature", ["standard", "stripe"])
def test_a_timestamp_must_be_near_now(echoing, signature):
    hook, edge = trigger(echoing, signature), limits.SIGNATURE_TOLERANCE.total_seconds()

    assert {refusal(hook.send(age=age)) for age in (edge + 2, -edge - 30, -1e30)} == {STALE}
    assert hook.deliveries() == []
    assert [hook.send(age=age).status_code for age in (edge - 30, 2 - edge)] == [202, 202]


def test_a_form_is_unwrapped_whether_github_or_gitea_signed_it(echoing):
    hook = trigger(echoing, when="body.title == 'a+b & 100% é'")
    payloads = [json.dumps({"title": "a+b & 100% é", "n": n}, ensure_ascii=False) for n in (1, 2)]
    first, second = (urlencode({"payload": each}).encode() for each in payloads)
    by_gitea = github_headers(hook.secret, payloads[1].encode(), "d-2") | FORM

    receipts = [
        ok(hook.post(first, github_headers(hook.secret, first, "d-1") | FORM)),
        ok(hook.post(second, by_gitea)),
    ]

    assert [hook.run_of(each).until()["finalOutput"] for each in receipts] == payloads
    respelt = f"payload={quote(payloads[1])}".encode()
    assert ok(hook.post(respelt, by_gitea | {"X-GitHub-Delivery": "d-3"}))["duplicate"]


def test_a_ping_is_acknowledged_and_starts_nothing(echoing):
    hook = trigger(echoing)

    receipt = ok(hook.send({"zen": "Keep it logically awesome."}, event="ping"))

    assert (receipt["status"], hook.statuses()) == ("ping", ["ping"])
    assert refusal(hook.replay(receipt)) == (409, "TRIGGER_DELIVERY_NOT_REPLAYABLE")


def test_what_is_signed_but_unreadable_is_refused_and_announced(echoing, owner, mail):
    github, stripe = trigger(echoing, displayName="Hub"), trigger(echoing, "stripe")

    refused = [github.send(b"\xff"), github.send(id="x" * 256), stripe.send({"id": "a\0"})]

    assert {refusal(each) for each in refused} == {(400, "WEBHOOK_UNREADABLE")}
    assert "Trigger “Hub” started no run for a delivery (WEBHOOK_UNREADABLE)" in mail(owner)


@pytest.mark.past_limit("DELIVERY_BYTES")
def test_a_body_may_only_be_so_large(echoing):
    hook, largest = trigger(echoing), b"x" * limits.DELIVERY_BYTES

    assert refusal(hook.send(largest + b"x")) == (413, "REQUEST_TOO_LARGE")
    assert (hook.deliveries(), hook.incidents()) == ([], ["REQUEST_TOO_LARGE"])
    assert hook.run(largest)["finalOutput"] == largest.decode()


@pytest.mark.past_limit("INCIDENT_INTERVAL")
def test_a_flood_of_bad_signatures_writes_nothing_and_alarms_nobody(echoing, api, owner, mail):
    hook = trigger(echoing)
    hook.post(b"{}", {})

    with CaptureQueriesContext(connection):
        statuses = set()
        for _ in range(20):
            statuses.add(hook.post(b"{}", {}).status_code)
            assert {each["sql"].split()[0] for each in connection.queries} == {"SELECT"}
        unknown = api().post(f"/api/webhooks/triggers/{uuid4()}")

    assert (statuses, refusal(unknown)) == ({401}, (404, "TRIGGER_NOT_FOUND"))
    assert (hook.incidents(), mail(owner)) == ([INVALID[1]], [])
    (before,) = hook.get()["incidents"]
    Incident.objects.filter(trigger=hook.id).update(last_at=F("last_at") - limits.INCIDENT_INTERVAL)
    hook.post(b"{}", {})
    (after,) = hook.get()["incidents"]
    assert after["lastAt"] > before["lastAt"]


def test_a_secret_is_shown_once_and_can_be_replaced(echoing, owner):
    made = post_trigger(echoing)
    assert (made.status_code, made.headers["Cache-Control"]) == (201, "no-store")
    assert made.json().keys() == {"triggerId", "url", "secret"}
    assert made.json()["url"].endswith(f"/api/webhooks/triggers/{made.json()['triggerId']}")
    hook = trigger(echoing, secret="my own long secret")
    stored = [
        VaultEntry.objects.filter(name__contains=hook.id),
        AuditEvent.objects.filter(owner=owner.id),
    ]
    assert hook.secret not in str([hook.get(), *(list(rows.values()) for rows in stored)])
    assert hook.send().status_code == 202

    replaced = ok(hook.do("replace-secret"))["secret"]

    assert refusal(hook.send()) == INVALID
    hook.secret = replaced
    assert hook.send().status_code == 202


@pytest.mark.past_limit("WEBHOOK_SECRET_MIN_BYTES", "WEBHOOK_SECRET_CHARS")
def test_a_secret_that_would_not_do_is_refused_unquoted(echoing):
    least, most = limits.WEBHOOK_SECRET_MIN_BYTES, limits.WEBHOOK_SECRET_CHARS
    bad = [("github", "z" * (least - 1)), ("stripe", "z" * (most + 1)), ("github", "z" * 20 + "\n")]
    bad += [("standard", "whsec_" + "z!" * 20), ("standard", "whsec_" + "z" * least)]

    for signature, secret in bad:
        response = post_trigger(echoing, signature, secret=secret)
        assert (refusal(response), "zz" in response.text) == ((400, "TRIGGER_INVALID"), False)
    assert all(post_trigger(echoing, secret="z" * size).is_success for size in (least, most))
