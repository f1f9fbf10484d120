import hashlib
import json

import pytest

from tests.support.skills import Ornn, recommend, skill_md


@pytest.fixture
def ornn(sandbox, owner):
    return Ornn(sandbox, owner)


@pytest.fixture
def get(wire, sandbox, owner, ornn):
    key = sandbox.key(owner, [ornn.service])
    return lambda path, **params: wire.proxy(key, ornn.service, f"/api/v1{path}", params=params)


def test_a_skill_is_found_by_name_or_id_and_its_hash_is_of_the_upload(get, ornn):
    old, new = ornn.publish(version="1.9"), ornn.publish(version="1.10", files={"a.md": "A"})

    package = get(f"/skills/{old['skill_id']}/versions/1.9/download").content
    versions = get("/skills/guide/versions").json()["data"]["items"]

    assert hashlib.sha256(package).hexdigest() == old["sha256"]
    assert get("/skills/guide").json()["data"]["skillHash"] == new["sha256"]
    assert [each["version"] for each in versions] == ["1.10", "1.9"]
    unpacked = get("/skills/guide/json", version="1.9").json()["data"]
    assert unpacked["files"] == {"SKILL.md": skill_md()}


def test_errors_come_in_either_shape(get, ornn):
    ornn.delete(ornn.publish())

    problem = get("/skills/guide", version="1.0")
    ornn.service.update(error_shape="envelope")
    envelope = get("/skills/other")

    assert problem.headers["content-type"] == "application/problem+json"
    assert (problem.status_code, problem.json()["code"]) == (404, "skill_version_not_found")
    assert (envelope.json()["data"], envelope.json()["error"]["code"]) == (None, "SKILL_NOT_FOUND")


def test_search_is_private_by_default_and_hides_what_others_keep_private(get, sandbox, ornn):
    other = Ornn(sandbox, sandbox.user(), registry=ornn)
    ornn.publish("mine", private=True)
    other.publish("shared")
    other.publish("theirs", private=True)

    def names(**params):
        return [each["name"] for each in get("/skill-search", **params).json()["data"]["items"]]

    assert names() == ["mine"]
    assert names(scope="mixed") == ["mine", "shared"]
    assert names(scope="mixed", pageSize=1, page=2) == names(scope="mixed", q="SHA") == ["shared"]


def test_ornn_must_be_on_a_keys_allowlist(wire, key, ornn):
    assert wire.proxy(key, ornn.service, "/api/v1/skills/guide").json()["error_code"] == 9000


def test_inherited_names_are_kept_off_keys_and_an_override_hides_refs(wire, key, tracker, ornn):
    def shown():
        row = wire.call(key, f"/api/v1/keys/{tracker.id}").json()
        services = wire.call(key, "/api/v1/mcp/config").json()["services"]
        [entry] = (each for each in services if each["service_id"] == tracker.id)
        state = {name: entry.get(name) for name in ("recommended_skills", "recommended_skill_refs")}
        manifest = json.dumps(["nyxid.skills-manifest.v1", state], separators=(",", ":"))
        assert (
            row["skills_manifest_digest"] == f"v1:{hashlib.sha256(manifest.encode()).hexdigest()}"
        )
        has_refs = bool(row["recommended_skill_refs"])
        return row.get("recommended_skills"), entry.get("recommended_skills"), has_refs

    assert shown() == (None, None, False)
    tracker.update(catalog_skill_names=["by-name"])
    assert shown() == (None, ["by-name"], False)
    recommend(tracker, ornn.publish())
    assert shown() == (None, ["guide"], True)
    tracker.update(recommended_skills=[])
    assert shown() == ([], [], False)
