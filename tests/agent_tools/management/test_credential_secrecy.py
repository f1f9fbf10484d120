import base64
import json
import logging

import pytest
from django.apps import apps
from django.core import mail

from connected_services import vault
from connected_services.models import Call, VaultEntry
from tests.support.client import outcome, refusal
from tests.support.pages import approval_page, call_page
from tests.support.waiting import wait_until

SECRET = "sk-live-9f8e7d6c5b4a"


def plain_columns():
    models = [
        model
        for label in ("approvals", "connected_services")
        for model in apps.get_app_config(label).get_models()
    ]
    return repr([list(model.objects.values_list()) for model in models])


def entries_holding_it(receipt):
    names = VaultEntry.objects.filter(name__startswith=f"call:{receipt['call_id']}")
    contents = vault.get_all(list(names.values_list("name", flat=True)))
    return [name.rpartition(":")[2] for name in contents if SECRET.encode() in contents[name]]


@pytest.mark.parametrize("action", ["create", "rotate_credential"])
def test_a_credential_reaches_nyxid_and_nothing_else(
    manage, approve, person, owner, tracker, visit, nyxid, settings, caplog, action
):
    caplog.set_level(logging.DEBUG)
    settings.APPROVAL_EMAILS = True
    target = {"service_slug": "demo-tracker"} if action == "create" else {"id": tracker.id}
    browser = visit(owner)

    asked = manage(action, credential=SECRET, **target)
    receipt = asked.json()
    (notice,) = wait_until(lambda: [m for m in mail.outbox if owner.email in m.to])
    shown = [
        asked.text,
        notice.subject + notice.body,
        browser.read_page(approval_page(receipt)),
        browser.read_page(call_page(receipt)),
        person.get(f"/api/approvals/{receipt['approval_request_id']}").text,
        plain_columns(),
    ]
    assert entries_holding_it(receipt) == ["secret"]
    ended = approve(asked)
    shown += [json.dumps(ended), plain_columns(), caplog.text]

    assert outcome(ended) == ("success", "applied")
    assert [text for text in shown if SECRET in text] == []
    assert entries_holding_it(receipt) == []
    nyxid.proxy(service := owner.services()[-1])
    assert service.requests()[0]["headers"]["authorization"].endswith(SECRET)


def test_digests_tell_credentials_apart_but_need_the_servers_key(manage, person, tracker, settings):
    def digests(credential):
        receipt = manage("rotate_credential", id=tracker.id, credential=credential).json()
        person.act(receipt, "cancel")
        assert entries_holding_it(receipt) == []
        call = Call.objects.get(pk=receipt["call_id"])
        return {call.request_digest, call.arguments_digest}

    first = digests(SECRET)
    assert digests(SECRET) == first
    assert digests(SECRET + "2").isdisjoint(first)
    settings.SECRET_KEY = "another key"
    assert digests(SECRET).isdisjoint(first)


def test_a_key_with_another_credential_is_a_conflict(manage, tracker):
    manage("rotate_credential", id=tracker.id, credential=SECRET, idempotency_key="k")

    second = manage("rotate_credential", id=tracker.id, credential="other", idempotency_key="k")

    assert refusal(second) == (409, "tool_admission_conflict")


@pytest.mark.parametrize("status", [200, 400, 500])
def test_nyxids_echo_is_dropped(manage, approve, sandbox, owner, tracker, status):
    encoded = base64.b64encode(SECRET.encode()).decode()
    echo = {"id": SECRET, "error": "e", "error_code": 1008, "message": f"{SECRET[:12]} {encoded}"}
    sandbox.fault(owner, "/api-keys/external/*", status=status, json=echo)

    receipt = approve(manage("rotate_credential", id=tracker.id, credential=SECRET))

    assert receipt["http_status"] == status
    assert SECRET[:12] not in json.dumps(receipt)
    assert encoded not in json.dumps(receipt)


def test_a_failed_rotation_cannot_be_retried_without_its_credential(
    manage, approve, person, sandbox, owner, tracker, writes
):
    sandbox.fault(owner, "/api-keys/external/*", status=400, json={})
    receipt = approve(manage("rotate_credential", id=tracker.id, credential=SECRET))

    assert refusal(person.act(receipt, "retry")) == (409, "tool_admission_expired")
    assert len(writes()) == 1


def test_a_credential_that_has_left_the_vault_sends_nothing(manage, approve, tracker, writes):
    asked = manage("rotate_credential", id=tracker.id, credential=SECRET)
    vault.drop(f"call:{asked.json()['call_id']}:secret")

    assert outcome(approve(asked)) == ("expired", "not_applied")
    assert writes() == []


def test_a_refusal_never_quotes_the_credential(manage):
    responses = [
        manage("create", service_slug="demo-tracker", credential=SECRET, label=f"My {SECRET}"),
        manage("create", service_slug="demo-tracker", credential=[SECRET]),
        manage("create", service_slug="demo-tracker", credential=SECRET * 1000),
        manage("create", credential=SECRET),
        manage(SECRET, credential=SECRET),
    ]

    assert [(each.status_code, SECRET in each.text) for each in responses] == [(400, False)] * 5
