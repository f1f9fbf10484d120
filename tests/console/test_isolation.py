import pytest

from approvals.models import Rule
from connected_services.models import AuditEvent
from tests.support.factories import ProfileFactory

SECRET = "only-the-owner"
LISTS = [
    "approvals/approval",
    "approvals/rule",
    "connected_services/call",
    "connected_services/auditevent",
    "connected_services/operationprofile",
]


@pytest.fixture
def records(owner, tracker, person, lose_answer, agent):
    """One of the owner's rows for each of the lists, all of which mention SECRET."""
    tracker.update(slug=SECRET, label=SECRET)
    call_id = lose_answer()["call_id"]
    rule = person.add_rule("ask", path_pattern=f"/{SECRET}")
    asked = agent.write(tracker, path=f"/{SECRET}", wait=0).json()
    event = AuditEvent.objects.filter(call_id=call_id).first()
    profile = ProfileFactory(owner=owner.id, name=SECRET)
    ids = [asked["approval_request_id"], rule["id"], call_id, event.pk, profile.pk]
    return dict(zip(LISTS, ids, strict=True))


@pytest.fixture
def stranger(visit, sandbox, settings):
    """An operator, which gives no sight of other people's rows."""
    user = sandbox.user("Outsider")
    settings.OPERATORS = {user.id}
    return visit(user)


def test_lists_filters_and_search_show_an_outsider_nothing(records, visit, owner, stranger):
    insider = visit(owner)

    for page in ["", "connected_services/call/attention/", *(f"{each}/" for each in LISTS)]:
        assert SECRET in insider.read_page(f"/admin/{page}")
        assert SECRET not in stranger.read_page(f"/admin/{page}")
    for name, pk in records.items():
        for query in ({"q": SECRET}, {"id": str(pk)}):
            assert f"/{pk}/change/" in insider.read_page(f"/admin/{name}/", **query)
            assert f"/{pk}/change/" not in stranger.read_page(f"/admin/{name}/", **query)
    assert "2 total" in insider.read_page("/admin/connected_services/call/", q="no match")
    assert " total" not in stranger.read_page("/admin/connected_services/call/", q="no match")
    assert 'class="count"' not in stranger.read_page("/admin/")


def test_someone_elses_record_is_not_found(records, stranger, person):
    answers = {"decision": "approve", "effect": "applied", "post": "yes"}

    for name, pk in records.items():
        for page in ("change", "delete", "history", "cancel", "up"):
            path = f"/admin/{name}/{pk}/{page}/"
            assert stranger.submit(path, **answers).status_code == 404, path
        assert stranger.get(f"/admin/{name}/{pk}/change/").status_code == 404

    assert Rule.objects.filter(pk=records["approvals/rule"]).exists()
    assert [each["status"] for each in person.get("/api/approvals").json()["approvals"]] == [
        "pending"
    ]


def test_every_page_needs_a_session_and_a_token_is_none(visit, person):
    for client in (visit(), person):
        for page in ["", "connected_services/call/attention/", *(f"{each}/" for each in LISTS)]:
            assert client.get(f"/admin/{page}").headers["Location"].startswith("/admin/login/")


def test_a_malformed_address_is_refused_without_a_failure(visit, owner):
    visitor = visit(owner)

    for name in LISTS:
        for ending in ("nonsense/change/", f"{10**30}/change/", "?id=x", "?status=%00", "?p=x&o=x"):
            assert visitor.get(f"/admin/{name}/{ending}").status_code < 500
