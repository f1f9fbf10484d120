"""The example that reserves, asks a person, then deducts or releases."""

import json

import pytest

from tests.support.studio import ending, ok
from workflows.examples.first_run import LEAVE_REQUEST

pytestmark = pytest.mark.usefixtures("worker")


def leave(request_id="request-1", days=3):
    expiry = "2099-01-01T00:00:00Z"
    return json.dumps(
        {"request_id": request_id, "subject_id": "u-1", "days": days, "expires_at": expiry}
    )


def days_left(api, ledger):
    found = ok(api.read(ledger, "/balances", query={"subject_id": "u-1", "quota_type": "leave"}))
    return found["data"]["balances"][0]["available"]


@pytest.fixture
def ledger(sandbox, owner):
    return sandbox.service(owner, "quota-ledger", slug="quota")


@pytest.fixture
def member(studio, ledger):
    return studio.bind(LEAVE_REQUEST.yaml(studio.api), unattended=True)


@pytest.mark.parametrize(
    ("approved", "left", "output"), [(True, 17, "Granted"), (False, 20, "Not granted")]
)
def test_it_deducts_or_releases_and_a_repeat_changes_nothing(
    member, ledger, person, approved, left, output
):
    for while_asking in (17, left):
        run = member.start(leave())
        (asking,) = run.questions()
        assert asking["question"]["prompt"] == "Grant 3 days of leave to u-1?"
        assert days_left(person, ledger) == while_asking

        ok(run.resume(stepId="decide", approved=approved))

        assert run.until()["finalOutput"] == output
        assert (days_left(person, ledger), len(ledger.records())) == (left, 1)


def test_more_than_is_left_is_refused_by_the_ledger_and_nobody_is_asked(member, ledger, sweeping):
    detail = member.run(leave(days=21))

    assert ending(detail) == ("failed", "NYXID_PROXY_HTTP_409")
    assert "Only 20 is available" in detail["finalError"]


def test_the_ledger_refuses_a_reused_key_and_a_second_closing(person, ledger):
    def post(verb, **body):
        return person.write(ledger, path=f"/balances/{verb}", body=body).json()["http_status"]

    asked = {
        "subject_id": "u-1",
        "quota_type": "leave",
        "unit": "day",
        "idempotency_key": "12345678",
    }
    asked["expires_at"] = "2099-01-01T00:00:00Z"

    assert [post("reserve", **asked, amount=days) for days in (2.5, 2.5, 3)] == [201, 200, 409]
    held = {"reservation_id": ledger.records("reservations")[0]["reservation_id"]}
    assert post("deduct", **held, amount=3, idempotency_key="too-much") == 409
    assert post("deduct", **held, amount=1.5, idempotency_key="deduct-1") == 200
    assert post("release", **held, idempotency_key="release-1") == 409
    assert days_left(person, ledger) == 18.5
