import base64

import pytest

from connected_services import limits
from connected_services.models import AuditEvent, Call
from foundation.limits import KIB
from tests.support.client import TOOLS, outcome, refusal
from tests.support.skills import (
    Ornn,
    failure,
    follow,
    load,
    recommend,
    reference,
    skill_md,
    zipped,
)

DOWNLOAD = "*/download"


def test_the_demo_key_goes_from_inventory_to_skill_to_call(api, sandbox):
    agent = api(sandbox.demo_key())
    for slug, path in (("tracker", "/issues"), ("team-tracker", "/issues"), ("notes", "/notes")):
        account = {"service_ids": [sandbox.demo_service(slug).id]}
        [instance] = agent.tool("service_inventory", account).json()["instances"]
        [ref] = instance["recommended_skill_refs"]
        target = {"user_service_id": instance["user_service_id"]}

        skill = agent.tool("load_recommended_skill", target | ref).json()
        request = {"method": "GET", "relative_path": path, "skill_ref": ref}
        read = agent.tool("invoke_operation", target | {"document_request": request}).json()

        assert f"GET {path}" in skill["main_document"]
        assert [each["name"] for each in skill["dependencies"]] == ["demo-lists"]
        assert read["data"]["items"]


def test_a_load_gives_the_pinned_main_document_and_only_lists_the_rest(
    agent, owner, tracker, ornn, guide
):
    ornn.publish(version="1.1", package=zipped({"SKILL.md": "Newer."}))

    loaded = load(agent, tracker, guide).json()

    assert (loaded["status"], loaded["loaded"], loaded["pinned"]) == ("success", True, True)
    assert (loaded["service_instance_id"], loaded["grants_permission"]) == (tracker.id, False)
    assert loaded["main_document"] == skill_md()
    assert loaded["resources"] == [{"path": "references/labels.md", "bytes": 11}]
    assert "Use `bug`" not in str(loaded)
    assert loaded["skill"] == reference(guide) | {
        "name": "guide",
        "recommended_name": "guide",
        "description": "All about guide.",
        "publisher_id": owner.id,
        "revision": 1,
        "deprecated": False,
    }
    assert tracker.proxy_requests() == []


def test_listing_tools_and_services_reads_no_skill_and_no_catalog(
    sandbox, agent, owner, ornn, guide
):
    agent.get(TOOLS).raise_for_status()
    listed = agent.tool("service_inventory", {"query": "tracker"}).json()

    assert listed["instances"][0]["recommended_skill_refs"] == [
        reference(guide) | {"name": "guide"}
    ]
    assert ornn.paths() == []
    assert sandbox.nyxid_requests(owner, "/mcp/config") == []


def test_a_long_resource_comes_whole_in_bounded_pages_of_one_request_each(agent, tracker, ornn):
    text = '界"🙂\n' * 3000
    pin = recommend(tracker, ornn.publish(files={"references/long.md": text}))

    pages, offset = [], 0
    while offset is not None:
        response = load(agent, tracker, pin, resource="./References/LONG.md", offset=offset)
        assert len(response.content) < 17 * KIB
        pages.append(response.json()["content"])
        offset = response.json()["next_offset"]

    assert "".join(pages) == text
    assert len(pages) == len(ornn.paths()) == 3


def test_a_page_that_does_not_exist_is_named(agent, tracker, guide):
    assert failure(load(agent, tracker, guide, resource="../x")) == "skill_resource_not_found"
    assert failure(load(agent, tracker, guide, offset=10**6)) == "skill_offset_out_of_range"


def test_nothing_is_kept_and_no_other_version_stands_in_for_a_deleted_one(
    agent, tracker, ornn, guide
):
    ornn.publish(version="1.1")
    assert load(agent, tracker, guide).json()["loaded"]

    ornn.delete(guide)

    assert failure(load(agent, tracker, guide)) == "skill_version_not_found"
    assert failure(load(agent, tracker, guide, offset=1)) == "skill_version_not_found"
    assert not any("1.1" in path for path in ornn.paths())


@pytest.mark.parametrize("arguments", [{}, {"resource": "SKILL.md"}])
def test_the_hash_is_checked_before_the_package_is_opened(agent, tracker, ornn, guide, arguments):
    # Had it been opened first, this would fail as "not a ZIP file".
    swapped = {"base64": base64.b64encode(b"something else").decode()}
    ornn.service.fault(path=DOWNLOAD, respond=swapped)

    assert failure(load(agent, tracker, guide, **arguments)) == "recommended_skill_digest_mismatch"


def test_a_pin_that_ornn_contradicts_is_not_downloaded(agent, tracker, ornn):
    pin = recommend(tracker, ornn.publish() | {"sha256": "0" * 64})

    assert failure(load(agent, tracker, pin)) == "recommended_skill_digest_mismatch"
    assert len(ornn.paths()) == 1


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"version": "1.1"}, "skill_identity_mismatch"),
        ({"guid": "00000000-0000-4000-8000-000000000009"}, "skill_identity_mismatch"),
        ({"skillHash": None}, "skill_source_unavailable"),
    ],
)
def test_ornn_must_describe_the_skill_that_was_asked_for(agent, tracker, ornn, guide, change, code):
    detail = {"guid": guide["skill_id"], "version": "1.0", "skillHash": guide["sha256"]}
    ornn.service.fault(respond={"json": {"data": detail | change, "error": None}})

    assert failure(load(agent, tracker, guide)) == code


def test_a_renamed_deprecated_skill_still_loads_and_says_so(agent, tracker, ornn):
    pin = recommend(tracker, ornn.publish(deprecated=True) | {"name": "old-name"})

    skill = load(agent, tracker, pin, manifest_digest=pin["sha256"].upper()).json()["skill"]

    assert (skill["name"], skill["recommended_name"]) == ("guide", "old-name")
    assert skill["deprecated"] is True


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"source": "github"}, "skill_source_unsupported"),
        ({"version": "1.0.0"}, "skill_version_unsupported"),
        ({"version": "01.0"}, "skill_version_unsupported"),
        ({"skill_id": "../../admin"}, "skill_ref_invalid"),
        ({"sha256": "abc"}, "skill_ref_invalid"),
    ],
)
def test_a_reference_that_ornn_could_not_serve_is_refused(agent, tracker, ornn, change, code):
    pin = recommend(tracker, ornn.publish() | change)

    assert refusal(load(agent, tracker, pin)) == (422, code)
    assert ornn.paths() == []


def test_only_the_instances_own_reference_is_loaded(agent, outsider, tracker, ornn, guide):
    newer = load(agent, tracker, ornn.publish(version="1.1"))
    other_digest = load(agent, tracker, guide | {"sha256": "0" * 64})

    assert refusal(newer) == (404, "recommended_skill_ref_not_visible")
    assert newer.json()["details"]["suggested_skill_refs"][0]["literal_version"] == "1.0"
    assert refusal(other_digest) == (409, "recommended_skill_digest_mismatch")
    assert refusal(load(agent, ornn.service, guide)) == (404, "recommended_skill_ref_not_visible")
    assert refusal(load(outsider, tracker, guide)) == (404, "service_instance_not_visible")
    assert ornn.paths() == []


@pytest.mark.parametrize("error_shape", ["problem", "envelope"])
def test_a_private_skill_is_not_a_problem_with_the_service(
    sandbox, agent, tracker, ornn, error_shape
):
    ornn.service.update(error_shape=error_shape)
    publisher = Ornn(sandbox, sandbox.user("Publisher"), registry=ornn)
    pin = recommend(tracker, publisher.publish(private=True))

    response = load(agent, tracker, pin)

    assert failure(response) == response.json()["failure_code"] == "skill_not_found"
    assert "private" in response.json()["message"]
    assert "service itself can still be called" in response.json()["next_action"]
    assert outcome(agent.write(tracker)) == ("success", "applied")


def test_its_author_loads_a_private_skill_with_their_own_credential(sandbox, agent, tracker, ornn):
    pin = recommend(tracker, ornn.publish(private=True))

    assert load(agent, tracker, pin).json()["loaded"]
    assert {(each["credential"], each["via"]) for each in ornn.service.proxy_requests()} == {
        (sandbox.fingerprint(agent.credential), ornn.service.id)
    }


def test_a_delegation_token_loads_and_calls_as_itself(api, sandbox, owner, tracker, ornn, guide):
    token = sandbox.token(owner, "delegation", scope="proxy:* account:read")
    delegate = api(token)

    assert load(delegate, tracker, guide).json()["loaded"]
    assert follow(delegate, tracker, guide).json()["status"] == "succeeded"
    requests = ornn.service.proxy_requests() + tracker.proxy_requests()
    assert {each["credential"] for each in requests} == {sandbox.fingerprint(token)}


def test_a_credential_without_ornn_is_told_that_and_nothing_else(
    api, sandbox, owner, tracker, ornn, guide
):
    for credential in (sandbox.key(owner, [tracker]), sandbox.token(owner, services=[tracker])):
        response = load(api(credential), tracker, guide)

        assert refusal(response) == (403, "exact_skill_loader_unavailable")
        assert "ornn-api" in response.json()["message"]
    assert ornn.paths() == []


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"respond": {"status": 403, "json": {"code": "forbidden"}}}, "skill_access_denied"),
        ({"nyxid_error": 9000}, "skill_access_denied"),
        ({"nyxid_error": 7000}, "skill_access_denied"),
        ({"nyxid_error": 1006}, "skill_source_unavailable"),
        ({"respond": {"status": 502, "text": "<html>"}}, "skill_source_unavailable"),
        ({"respond": {"text": "x" * 99, "cut_after_bytes": 9}}, "skill_source_unavailable"),
        ({"drop": "after", "times": None}, "skill_source_unavailable"),
        ({"respond": {"text": "x" * (limits.RESPONSE_BYTES + 1)}}, "skill_package_too_large"),
    ],
)
def test_a_failed_download_says_whose_fault_it_was_and_leaves_no_open_call(
    agent, owner, tracker, ornn, guide, fault, code
):
    ornn.service.fault(path=DOWNLOAD, **fault)

    assert failure(load(agent, tracker, guide)) == code
    assert [call.has_ended for call in Call.objects.filter(owner=owner.id)] == [True, True]


def test_each_read_of_ornn_is_a_recorded_call_whose_answer_is_not_kept(
    agent, owner, tracker, ornn, guide
):
    load(agent, tracker, guide)

    calls = list(Call.objects.filter(owner=owner.id).order_by("created_at"))
    events = AuditEvent.objects.filter(owner=owner.id, user_service_id=ornn.service.id)
    assert [call.path for call in calls] == ornn.paths()
    assert {event.call_id for event in events} == {call.pk for call in calls}
    download = agent.call({"call_id": calls[-1].pk})
    assert (download["provenance"]["mode"], download["data"]) == ("skill", None)
    assert "base64" not in download


@pytest.mark.parametrize(
    ("decision", "code"), [("deny", "POLICY_DENIED"), ("ask", "skill_read_needs_approval")]
)
def test_rules_bind_a_load_and_the_rule_that_it_suggests_works(
    agent, person, tracker, ornn, guide, decision, code
):
    person.add_rule(decision)

    assert refusal(load(agent, tracker, guide)) == (403, code)
    assert ornn.paths() == []

    person.add_rule("allow", catalog_slug="ornn-api", methods=["GET"], position=0)
    assert load(agent, tracker, guide).json()["loaded"]


def test_a_refusal_on_one_ornn_account_is_not_retried_on_another(
    sandbox, person, owner, tracker, ornn, guide
):
    shared = Ornn(sandbox, sandbox.organisation({owner: "member"}), registry=ornn)
    ornn.service.fault(nyxid_error=1002)

    assert failure(load(person, tracker, guide)) == "skill_access_denied"
    assert shared.paths() == []
