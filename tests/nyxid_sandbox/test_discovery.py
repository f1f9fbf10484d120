import pytest


@pytest.fixture
def keys(wire):
    return lambda credential: wire.call(credential, "/api/v1/keys").json()["keys"]


@pytest.fixture
def catalog(wire):
    return lambda credential: wire.call(credential, "/api/v1/mcp/config").json()


def test_only_a_keys_allowlist_narrows_the_inventory(sandbox, keys, catalog, owner, tracker, echo):
    key, token = sandbox.key(owner, [echo]), sandbox.token(owner, services=[echo])

    assert [row["id"] for row in keys(key)] == [echo.id]
    assert [row["id"] for row in keys(token)] == [tracker.id, echo.id]
    for credential in (key, token):
        assert [each["service_id"] for each in catalog(credential)["services"]] == [echo.id]


def test_a_services_ids_all_differ(wire, key, tracker):
    row = wire.call(key, f"/api/v1/keys/{tracker.slug}").json()

    ids = [row[name] for name in ("id", "catalog_service_id", "endpoint_id", "api_key_id")]
    assert len({*ids, *tracker.operation_ids.values()}) == 4 + 7


def test_another_persons_service_is_not_found(sandbox, wire, tracker):
    response = wire.call(sandbox.key(sandbox.user()), f"/api/v1/keys/{tracker.id}")

    assert (response.status_code, response.json()["error_code"]) == (404, 1003)


@pytest.mark.parametrize(("role", "allowed"), [("member", True), ("viewer", False)])
def test_an_organisations_service_shows_the_role(sandbox, keys, catalog, owner, role, allowed):
    organisation = sandbox.organisation({owner: role})
    sandbox.service(organisation)
    token = sandbox.token(owner)

    source = keys(token)[0]["credential_source"]
    assert (source["type"], source["role"], source["allowed"]) == ("org", role, allowed)
    assert catalog(token)["total_services"] == allowed
    assert keys(sandbox.key(organisation))[0]["credential_source"] == {"type": "personal"}


def test_a_service_with_no_description_gets_the_placeholder(catalog, key):
    entry = catalog(key)["services"][1]

    assert entry["is_generic_proxy"]
    assert [each["endpoint_id"] for each in entry["endpoints"]] == ["nyx_generic_proxy_v1"]


def test_an_unusable_service_is_listed_but_not_in_the_catalog(keys, catalog, key, tracker):
    tracker.update(status="expired")

    assert (keys(key)[0]["status"], keys(key)[0]["connected"]) == ("expired", True)
    assert catalog(key)["total_services"] == 1
    assert catalog(key)["diagnostics"]["unavailable_services"] == 1


def test_drift_moves_only_the_changed_operations_digest(catalog, key, echo):
    def publish(path):
        paths = {"/same": {"get": {}}, path: {"get": {"operationId": "moves"}}}
        echo.update(openapi={"openapi": "3.1.0", "paths": paths})
        document = catalog(key)
        return document["catalog_digest"], *document["services"][1]["endpoints"]

    old_digest, old_same, old_moved = publish("/old")
    new_digest, new_same, new_moved = publish("/new")

    assert old_digest != new_digest
    assert old_same == new_same
    assert old_moved["endpoint_id"] == new_moved["endpoint_id"] == echo.operation_id("moves")
    assert old_moved["operation_digest"] != new_moved["operation_digest"]


def test_malformed_entries_are_published_as_given(keys, catalog, key, tracker):
    tracker.update(
        endpoints=[{"method": 7}, None],
        catalog_entry={"service_slug": "other"},
        key_entry={"label": None},
        listed_twice={"slug": "twin"},
    )

    entry = catalog(key)["services"][0]
    assert (entry["endpoints"], entry["service_slug"]) == ([{"method": 7}, None], "other")
    assert [(row["id"], row["slug"], row["label"]) for row in keys(key)[:2]] == [
        (tracker.id, tracker.slug, None),
        (tracker.id, "twin", None),
    ]
