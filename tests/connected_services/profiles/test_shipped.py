"""The shipped profiles, on an echo service that is given each one's catalog slug."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from connected_services.admission.profiles import Profiles
from connected_services.profiles import shipped
from connected_services.proto.contracts_pb2 import DESTRUCTIVE, ProxyRequest, ServiceInstance
from tests.support.client import outcome
from tests.support.factories import ProfileFactory

PROJECTION = "connected_service_read_projection"
BITABLE = "/bitable/v1/apps/a1/tables/t1/records"


def test_each_is_one_that_a_person_could_save():
    assert len(shipped.services()) == len(list(shipped.FOLDER.iterdir()))
    for profile in shipped.profiles():
        profile.full_clean()
        assert profile.catalog_slug


def test_what_only_reads_is_named_exactly_and_is_not_cancelled_by_another(db):
    reading = [profile for profile in shipped.profiles() if profile.only_reads]

    assert reading
    for profile in reading:
        assert "*" not in profile.path
        instance = ServiceInstance(catalog_slug=profile.catalog_slug.replace("*", ""))
        request = ProxyRequest(method="POST", path=profile.path)
        assert Profiles("nobody").freeze(instance, request).only_reads, profile.path


def test_the_wheel_holds_them(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[3], check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {Path(name).name for name in wheel.namelist() if "/profiles/built_in/" in name}
    assert packed == {path.name for path in shipped.FOLDER.iterdir()}


@pytest.mark.parametrize(
    ("catalog_slug", "read", "write"),
    [
        ("api-notion", "/v1/search", "/v1/pages"),
        ("api-notion", "/v1/databases/d1/query", "/v1/databases"),
        ("api-google-calendar", "/calendar/v3/freeBusy", "/calendar/v3/calendars"),
        ("api-lark", f"{BITABLE}/search", BITABLE),
        ("api-feishu-bot", f"/open-apis{BITABLE}/search", f"{BITABLE}/search"),
        ("api-telegram-bot", "/getChat", "/getUpdates"),
    ],
)
def test_a_post_that_only_reads_gives_its_answer(agent, echo, catalog_slug, read, write):
    echo.update(catalog_slug=catalog_slug)

    assert agent.write(echo, path=read).json()["kind"] == PROJECTION
    assert outcome(agent.write(echo, path=write)) == ("success", "applied")
    assert len(echo.proxy_requests()) == 2


def test_another_service_with_the_same_path_is_not_touched(agent, echo):
    assert outcome(agent.write(echo, path="/v1/search")) == ("success", "applied")


def test_a_stored_profile_can_take_back_only_reads(agent, owner, echo):
    echo.update(catalog_slug="api-notion")
    ProfileFactory(owner=owner.id, risk="write")

    assert outcome(agent.write(echo, path="/v1/search")) == ("success", "applied")


def test_a_stored_profile_comes_before_a_more_particular_shipped_one(agent, echo):
    echo.update(catalog_slug="api-notion")

    def named():
        return agent.write(echo, path="/v1/search", dry_run=True).json()["profile"]

    assert named() == "Notion: search and query"
    sites = ProfileFactory(user_service_id=echo.id, method="")
    assert named() == sites.name


def test_a_shipped_profile_and_a_seeded_row_apply_together(agent, echo):
    echo.update(catalog_slug="api-slack")
    echo.fault(respond={"json": {"ok": False, "error": "ratelimited"}})

    answer = agent.write(echo, path="/conversations.list").json()

    assert (answer["kind"], answer["error_code"]) == (PROJECTION, "PROVIDER_REPORTED_FAILURE")


@pytest.mark.parametrize(
    ("catalog_slug", "method", "path"),
    [
        ("api-notion", "PATCH", "/v1/pages/p1"),
        ("api-google-docs", "POST", "/v1/documents/d1:batchUpdate"),
        ("api-google-drive", "POST", "/v1/presentations/p1:batchUpdate"),
        ("api-google-sheets", "POST", "/v4/spreadsheets/s1/values/Sheet1!A1:B2:clear"),
        ("api-google-workspace", "PUT", "/v4/spreadsheets/s1/values/Sheet1!A1:B2"),
        ("api-ifttt", "POST", "/trigger/unlock/json"),
        ("api-ifttt-mcp", "POST", "/tools/run"),
        ("api-railway", "POST", "/graphql/v2"),
        ("api-github-pat", "POST", "/repos/acme/site/transfer"),
        ("api-slack-bot", "GET", "/chat.delete"),
        ("api-telegram-bot", "POST", "/deleteMessage"),
    ],
)
def test_what_destroys(db, catalog_slug, method, path):
    # Not through the sandbox, whose public catalog would keep each slug for later tests.
    instance = ServiceInstance(catalog_slug=catalog_slug)

    assert Profiles("nobody").minimum_risk(instance, method, path) == DESTRUCTIVE


def test_what_destroys_waits_for_a_person(agent, echo):
    echo.update(catalog_slug="api-notion")

    receipt = agent.write(echo, method="PATCH", path="/v1/pages/p1")

    assert outcome(receipt) == ("approval_required", "not_started")
    assert echo.proxy_requests() == []


@pytest.mark.parametrize(
    ("catalog_slug", "read", "write"),
    [
        ("api-slack", "/conversations.list", "/conversations.archive"),
        ("api-slack", "/team.profile.get", "/users.profile.set"),
        ("api-telegram-bot", "/getWebhookInfo", "/setWebhook"),
    ],
)
def test_a_get_that_writes_is_a_write(agent, echo, catalog_slug, read, write):
    echo.update(catalog_slug=catalog_slug)

    risks = [agent.read(echo, path, dry_run=True).json()["risk"] for path in (read, write)]

    assert risks == ["read_only", "write"]
