"""Asking for a binding, withdrawing the request, and declining it."""

import pytest

from approvals.limits import REASON_CHARS
from tests.support.client import refusal
from tests.support.studio import assign, ending, ok, workflow

TEXT = workflow(assign("say", "Hi"))
UNPARSABLE = "name: triage\nsteps: [\n"
ASK, WITHDRAW, DECLINE = ":request-binding", ":withdraw-binding-request", ":decline-binding"
NOT_REQUESTED = (409, "BINDING_NOT_REQUESTED")


def new_draft(studio, text=TEXT, **fields):
    return "/" + ok(studio.drafts("POST", workflowName="Triage", yaml=text, **fields))["workflowId"]


@pytest.mark.parametrize("children", [None, {"child": UNPARSABLE}])
def test_yaml_that_does_not_parse_is_not_sent_for_binding(studio, children):
    path = new_draft(studio, TEXT if children else UNPARSABLE, inlineWorkflowYamls=children)

    refused = studio.drafts("POST", path + ASK)

    assert refusal(refused) == (400, "INVALID_USER_WORKFLOW_REQUEST")
    assert refused.json()["details"]["problems"][0]["code"] == "WORKFLOW_YAML_INVALID"
    assert ok(studio.drafts("GET", path))["status"] == "draft"


def test_a_request_follows_edits_for_as_long_as_they_parse(studio):
    path = new_draft(studio)
    ok(studio.drafts("POST", path + ASK))

    assert ok(studio.drafts("PUT", path, yaml=TEXT + "# More"))["status"] == "waiting_for_binder"
    assert ok(studio.drafts("PUT", path, yaml=UNPARSABLE))["status"] == "draft"


def test_an_author_withdraws_and_there_is_then_nothing_to_decline(shared_studio, colleague):
    author, runner, path = colleague("author"), colleague("runner"), new_draft(shared_studio)
    ok(author.drafts("POST", path + ASK))

    assert refusal(runner.drafts("POST", path + WITHDRAW)) == (403, "ROLE_REQUIRED")
    assert ok(author.drafts("POST", path + WITHDRAW))["status"] == "draft"
    assert refusal(author.drafts("POST", path + WITHDRAW)) == NOT_REQUESTED
    assert refusal(shared_studio.drafts("POST", path + DECLINE, reason="No")) == NOT_REQUESTED


def test_a_binder_declines_in_person_with_a_reason_that_lasts_until_the_next_request(
    worker, sandbox, owner, agent, shared_studio, colleague, mail
):
    user = sandbox.user("Author")
    author, path = colleague("author", user), new_draft(shared_studio)
    ok(author.drafts("POST", path + ASK))

    def decline(studio=shared_studio, **fields):
        return studio.drafts("POST", path + DECLINE, **{"reason": "Wrong account"} | fields)

    assert [refusal(decline(each))[0] for each in (author, author.seen_by(agent))] == [403, 403]
    assert [decline(reason=text).status_code for text in (" ", "n" * (REASON_CHARS + 1))] == [
        400
    ] * 2
    assert refusal(decline(baseVersion=2)) == (409, "WORKFLOW_DRAFT_CONFLICT")
    declined = ok(decline(baseVersion=1))

    why = {"version": 1, "declinedBy": owner.id, "reason": "Wrong account"}
    assert (declined["status"], declined["bindingDeclined"]) == ("declined", why)
    assert mail(user) == ["A binder declined to bind “Triage”"]
    edited = ok(author.drafts("PUT", path, yaml=TEXT + "# Mended", baseVersion=1))
    assert (edited["status"], edited["bindingDeclined"]) == ("draft", why)
    again = ok(author.drafts("POST", path + ASK))
    assert (again["status"], again["bindingDeclined"]) == ("waiting_for_binder", None)


def test_declining_leaves_the_current_binding_alone(worker, studio):
    member = studio.bind(TEXT)
    path = f"/{member.bound['workflowId']}"
    ok(studio.drafts("PUT", path, yaml=workflow(assign("say", "Bye"))))
    ok(studio.drafts("POST", path + ASK))

    ok(studio.drafts("POST", path + DECLINE, reason="No"))

    detail = member.run()
    assert (ending(detail)[0], detail["finalOutput"]) == ("completed", "Hi")
