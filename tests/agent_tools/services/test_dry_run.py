import pytest

from connected_services.models import Call
from tests.support.contracts import endpoint, probe, refused_unsent


def test_a_dry_run_shows_the_request_and_leaves_no_trace(agent, owner, tracker):
    preview = agent.write(tracker, query={"a": "b c"}, dry_run=True, idempotency_key="k").json()

    assert (preview["decision"], preview["returns"]) == ("allow", "receipt")
    request = preview["request"]
    assert (request["path"], request["query"]) == ("/issues", [["a", "b c"]])
    assert request["body"] == {"title": "Fix the build"}
    assert agent.credential not in str(preview)
    assert tracker.proxy_requests() == []
    assert not Call.objects.filter(owner=owner.id).exists()


@pytest.mark.parametrize(
    ("method", "risk", "decision"),
    [
        *((method, "read_only", "allow") for method in ("get", "HEAD", "OPTIONS")),
        *((method, "write", "allow") for method in ("POST", "PUT", "PATCH")),
        ("DELETE", "destructive", "ask"),
    ],
)
def test_risk_follows_the_method(agent, echo, method, risk, decision):
    preview = agent.invoke(echo, method=method, relative_path="/a", dry_run=True).json()

    assert (preview["risk"], preview["decision"]) == (risk, decision)


def test_a_declared_risk_can_raise_the_methods(agent, echo):
    echo.update(endpoints=[endpoint(method="POST", execution_policy={"risk": "destructive"})])

    assert probe(agent, echo, dry_run=True).json()["risk"] == "destructive"


def test_a_dry_run_names_the_rule_that_would_deny(agent, person, tracker):
    rule = person.add_rule("deny", methods=["POST"])

    preview = agent.write(tracker, dry_run=True).json()

    assert (preview["decision"], preview["rule"]["id"]) == ("deny", rule["id"])


def test_a_dry_run_is_checked_like_a_real_call(agent, tracker):
    response = agent.typed(tracker, "create_issue", {"body": {}}, dry_run=True)

    assert refused_unsent(response, tracker) == (400, "NYXID_OPERATION_BODY_INVALID")
