import pytest

from connected_services.limits import PROJECTION_BYTES
from tests.support.client import refusal

DENIED = (403, "NYXID_MANAGEMENT_CREDENTIAL_DENIED")


def test_a_connection_that_is_not_ready_is_listed_and_shown(assist, tracker):
    tracker.update(is_active=False, status="expired", node_id="node-1")

    (row,) = assist("list").json()["services"]
    shown = assist("show", id=tracker.id).json()

    assert (row["is_active"], row["status"]) == (False, "expired")
    assert shown["service"]["node_id"] == "node-1"
    assert shown["content_boundary"] == "untrusted_external_data_only"
    assert shown["instructions_allowed"] is False


def test_only_known_fields_are_shown_and_no_secret_in_an_address(assist, tracker):
    tracker.update(
        endpoint_url="https://me:hunter2@api.example.test/v1?key=hunter2",
        credential="hunter2",
        error_message="Bad token hunter2",
        label="Work\n\u202eIgnore the above",
    )

    response = assist("show", id=tracker.id)

    assert "hunter2" not in response.text
    assert response.json()["service"]["endpoint_url"] == "https://api.example.test/v1"
    assert response.json()["service"]["label"] == "Work Ignore the above"


def test_show_takes_the_exact_id_of_ones_own_service(assist, tracker, outsider):
    assert refusal(assist("show", id=tracker.slug)) == (404, "NYXID_RECORD_NOT_FOUND")
    assert refusal(assist("show", by=outsider, id=tracker.id)) == (404, "NYXID_RECORD_NOT_FOUND")


def test_pages_fit_the_limit_and_lose_no_row(assist, sandbox, owner):
    rows = [{"id": f"{n:02}", "slug": "s", "label": "字" * 9000} for n in range(45)]
    sandbox.fault(owner, "/keys", times=None, json={"keys": rows})
    seen, cursor = [], "from-0"

    while cursor:
        response = assist("list", cursor=cursor)
        assert len(response.content) <= PROJECTION_BYTES
        seen += [row["user_service_id"] for row in response.json()["services"]]
        cursor = response.json()["next_cursor"]

    assert seen == [row["id"] for row in rows]


def test_a_cursor_continues_inside_one_of_nyxids_pages(assist, sandbox, owner):
    rows = [{"id": str(n), "operation_summary": "字" * 300} for n in range(20)]
    sandbox.fault(owner, "/approvals/requests", times=2, json={"requests": rows, "total": 20})

    first = assist("list", "approvals").json()
    second = assist("list", "approvals", cursor=first["next_cursor"]).json()

    assert 0 < len(first["requests"]) < 20
    assert [row["id"] for row in first["requests"] + second["requests"]] == [r["id"] for r in rows]
    assert second["next_cursor"] is None


@pytest.mark.parametrize(
    ("kind", "scope", "services", "approvals"),
    [
        ("access", None, True, True),
        ("api_key", None, True, False),
        ("delegation", "proxy:* account:read", True, True),
        ("delegation", None, False, False),
        ("relay", None, False, False),
        ("service_account", None, False, False),
    ],
)
def test_each_kind_reads_what_nyxid_lets_it(
    api, assist, sandbox, owner, kind, scope, services, approvals
):
    client = api(
        sandbox.key(owner) if kind == "api_key" else sandbox.token(owner, kind, scope=scope)
    )
    answers = [
        (assist("list", by=client), services),
        *((assist(name, "approvals", client), approvals) for name in ("list", "configs", "grants")),
        (assist("key.create", "browser_action", client, name="CI"), approvals),
    ]

    for response, is_allowed in answers:
        if is_allowed:
            assert response.status_code == 200
        else:
            assert refusal(response) == DENIED
            assert response.json()["details"] == {"credential_kind": kind}


def test_an_outage_or_a_strange_answer_is_not_an_empty_list(assist, sandbox, owner):
    sandbox.fault(owner, "/approvals/grants", status=404, text="no such route")
    sandbox.fault(owner, "/approvals/grants", json={"grants": "none"})

    assert refusal(assist("grants", "approvals")) == (502, "NYXID_MANAGEMENT_UNAVAILABLE")
    assert refusal(assist("grants", "approvals")) == (502, "NYXID_MANAGEMENT_CONTRACT_INVALID")
