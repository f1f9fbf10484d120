"""What the sandbox still knows after it was killed."""

import hashlib

import httpx
import pytest

from nyxid_sandbox import demo
from tests.nyxid_sandbox.test_sign_in import App
from tests.support.management import NyxId
from tests.support.relay import Bot
from tests.support.sandbox import Sandbox, SandboxError

SECRET = "a-credential-of-the-service"


@pytest.fixture
def services_file(tmp_path):
    path = tmp_path / "services.yaml"
    path.write_text("services: []")
    return path


@pytest.fixture
def own(tmp_path, services_file):
    """A sandbox of the test's own."""
    with Sandbox.start(tmp_path, services_file=services_file, remembers=True) as sandbox:
        yield sandbox


@pytest.fixture
def restart(own, tmp_path, services_file):
    def kill_and_start():
        own.process.kill()
        own.process.wait()
        successor = Sandbox.start(tmp_path, httpx.URL(own.url).port, services_file, remembers=True)
        own.process, successor.process = successor.process, None
        successor.stop()

    return kill_and_start


@pytest.fixture
def wire(own, wire_to):
    with wire_to(own) as client:
        yield client


def test_keys_sessions_bindings_and_bots_outlive_a_kill(own, wire, restart, tmp_path):
    owner = own.user()
    tracker, notes = own.service(owner), own.service(owner, "notes")
    key, revoked = own.key(owner, [tracker]), own.key(owner)
    own.revoke(revoked)
    refresh = {"grant_type": "refresh_token", "client_id": own.client_id}
    refresh |= {"client_secret": own.client_secret}
    refresh["refresh_token"] = own.token(owner, "refresh", own.client_id)
    app = App(own, wire)
    binding = app.bind(owner, [tracker])["binding_id"]
    bot = Bot.create(own, owner, f"{own.url}/health", [tracker])
    answered, waiting = bot.say("One"), bot.say("Two")

    def reply(delivery):
        body = {"message_id": delivery.message_id, "reply": {"text": "Hello"}}
        token = delivery.json["reply_token"]
        return wire.call(token, "/api/v1/channel-relay/reply", "POST", json=body).is_success

    def listings():
        token = own.token(owner)
        paths = ("keys", "api-keys", "user-services", "channel-bots", "channel-conversations")
        return [wire.call(token, f"/api/v1/{path}").raise_for_status().json() for path in paths]

    assert reply(answered)
    before = listings()

    # Twice, since the second start reads what a restored world has saved.
    for _ in range(2):
        restart()
        assert listings() == before

    assert wire.proxy(key, tracker, "/issues").status_code == 200
    assert wire.proxy(key, notes, "/notes").status_code == 403
    assert wire.proxy(revoked, tracker, "/issues").status_code == 401
    assert (reply(answered), reply(waiting), len(bot.replies())) == (False, True, 2)
    assert wire.post("/oauth/token", data=refresh).status_code == 200
    assert app.trade(binding).status_code == 200
    owner.revoke_sessions()
    assert app.trade(binding).json()["error"] == "invalid_grant"
    files = list((tmp_path / "state").iterdir())
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert not any(each.encode() in file.read_bytes() for each in (key, binding) for file in files)


def test_records_ids_and_idempotency_keys_outlive_a_kill(own, wire, restart):
    key, tracker, notes, quota = (
        own.demo_key(),
        *map(own.demo_service, ("tracker", "notes", "quota")),
    )
    reservation = {"subject_id": "ada", "quota_type": "leave", "unit": "day", "amount": 2}
    reservation |= {"idempotency_key": "reserve-1", "expires_at": "2999-01-01T00:00:00Z"}

    def file(name):
        headers = {"Idempotency-Key": name}
        return wire.proxy(key, tracker, "/issues", "POST", json={"title": name}, headers=headers)

    def reserve():
        return wire.proxy(key, quota, "/balances/reserve", "POST", json=reservation).json()

    first, reserved = file("First").json(), reserve()
    wire.proxy(key, notes, "/notes/1", "DELETE").raise_for_status()
    issues = tracker.records()

    restart()

    assert (file("First").json(), reserve()) == (first, reserved)
    assert (tracker.records(), notes.records()) == (issues, [])
    assert file("Second").json()["id"] == first["id"] + 1
    assert wire.proxy(key, notes, "/notes", "POST", json={}).json()["id"] == 2


def test_the_digest_of_an_upload_outlives_a_kill(own, wire, restart):
    owner, content = own.user(), bytes(range(256))
    key, files = own.key(owner), own.service(owner, "files")
    stored = wire.proxy(key, files, "/files/report", "POST", content=content).json()

    restart()

    assert (stored["title"], stored["sha256"]) == ("report", hashlib.sha256(content).hexdigest())
    assert wire.proxy(key, files, "/files").json()["items"] == files.records() == [stored]


def test_connections_are_kept_and_the_services_file_is_read_again(
    own, wire, restart, services_file, start_api
):
    old, new, connected = start_api(), start_api(), start_api()

    def declare(api, *slugs):
        entries = ", ".join(f"{{slug: {slug}, base_url: '{api.url}'}}" for slug in slugs)
        services_file.write_text(f"services: [{entries}]")
        restart()

    declare(old, "shop", "gone")
    token = own.token(own.demo_user())
    with NyxId(own, token) as nyxid:
        nyxid.ok("POST", "/keys", label="Mine", endpoint_url=connected.url, credential=SECRET)
        nyxid.ok("PUT", "/keys/shop", label="Renamed")
        nyxid.ok("DELETE", "/keys/notes")

    declare(new, "shop")

    services = {each.slug: each for each in own.demo_user().services()}
    assert set(services) == {*demo.SLUGS, "shop", "custom"} - {"notes"}
    assert services["shop"].label == "Renamed"
    for slug in ("shop", "custom"):
        wire.proxy(token, services[slug], "/x").raise_for_status()
    assert (len(old.seen), len(new.seen)) == (0, 1)
    assert connected.seen[0]["headers"]["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("content", [b"", b"something that is not a saved world"])
def test_a_damaged_world_is_named_and_left_as_it_is(tmp_path, content):
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "world").write_bytes(content)

    with pytest.raises(SandboxError, match="world is damaged"):
        Sandbox.start(tmp_path, remembers=True)

    assert (tmp_path / "state" / "world").read_bytes() == content
