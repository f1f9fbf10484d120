import pytest


@pytest.fixture
def call(wire, key, tracker):
    return lambda method, path, **options: wire.proxy(key, tracker, path, method, **options)


def test_the_life_of_an_issue(call, tracker):
    path = "/issues/{id}".format_map(call("POST", "/issues", json={"title": "One"}).json())

    assert call("PATCH", path, json={"state": "closed", "id": 9}).json()["id"] == 1
    assert call("GET", path).json()["state"] == "closed"
    comment = call("POST", f"{path}/comments", json={"body": "Done"}).json()
    assert call("GET", f"{path}/comments").json()["items"] == [comment]
    assert call("DELETE", path).status_code == 204
    assert call("GET", path).json() == {"message": "Not found"}
    assert tracker.records() == tracker.records("comments") == []


def test_issues_are_filtered_and_paged(call):
    for title, labels in [("Alpha", ["a"]), ("Beta", ["a", "b"]), ("Gamma", ["b"])]:
        issue = {"title": title, "labels": labels}
        call("POST", "/issues", json=issue, headers={"Idempotency-Key": title})

    def titles(**params):
        return [each["title"] for each in call("GET", "/issues", params=params).json()["items"]]

    assert titles(labels=["a", "b"]) == titles(q="BET") == titles(request_key="Beta") == ["Beta"]
    assert titles(state="closed") == []
    first = call("GET", "/issues", params={"limit": 2}).json()
    assert first["has_more"]
    assert titles(limit=2) + titles(cursor=first["next_cursor"]) == ["Gamma", "Beta", "Alpha"]


@pytest.mark.parametrize(("honours", "ids"), [(True, [1, 1]), (False, [1, 2])])
def test_a_repeated_idempotency_key(call, tracker, honours, ids):
    tracker.update(honours_idempotency_key=honours)
    write = {"json": {"title": "One"}, "headers": {"Idempotency-Key": "same"}}

    assert [call("POST", "/issues", **write).json()["id"] for _ in range(2)] == ids
    assert len(tracker.records()) == len(set(ids))


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ({"json": {}}, 422, "'title' is a required property"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400, "not valid JSON"),
        ({"content": "{}"}, 415, "Content-Type"),
        ({"json": {"title": "One"}, "headers": {"User-Agent": ""}}, 403, "User-Agent"),
    ],
)
def test_the_tracker_explains_its_refusals(call, options, status, text):
    response = call("POST", "/issues", **options)

    assert response.status_code == status
    assert text in response.json()["message"]


def test_the_life_of_a_note(sandbox, wire, owner):
    notes, key = sandbox.service(owner, "notes"), sandbox.key(owner)

    wire.proxy(key, notes, "/notes", "POST", json={"text": "old", "pinned": True})
    note = wire.proxy(key, notes, "/notes/1", "PUT", json={"text": "new"}).json()

    assert (note["text"], "pinned" in note) == ("new", False)
    assert wire.proxy(key, notes, "/notes").json()["items"] == [note]
    assert wire.proxy(key, notes, "/notes/1", "DELETE").status_code == 204
    assert wire.proxy(key, notes, "/notes/1").status_code == 404


def test_the_demo_world(sandbox, wire):
    def slugs(credential):
        return {row["slug"] for row in wire.call(credential, "/api/v1/keys").json()["keys"]}

    key = wire.get("/_sandbox/demo/agent-key").text
    token = wire.get("/_sandbox/demo/access-token").text

    assert key.startswith("nyxid_ag_")
    everything = {"tracker", "team-tracker", "notes", "quota", "chrono-sandbox", "ornn-api"}
    assert slugs(key) == slugs(token) == everything
    assert slugs(sandbox.demo_key("teammate")) == {"team-tracker", "ornn-api"}
    assert slugs(sandbox.demo_key("outsider")) == set()
    personal, team = (sandbox.demo_service(slug) for slug in ("tracker", "team-tracker"))
    assert personal.records()[0]["title"] != team.records()[0]["title"]
