"""An llm_call with `choices` or a `schema` passes on nothing else."""

import pytest

from tests.support.studio import assign, ending, step, workflow
from tests.workflows.language.helpers import errors
from tests.workflows.test_rehearsal import rehearse
from workflows.language import limits
from workflows.language.model import FIRST_VERSION
from workflows.language.parser import parse
from workflows.models import Revision

pytestmark = pytest.mark.usefixtures("worker")

REJECTED = ("failed", "LLM_ANSWER_REJECTED")
KINDS = ["Bug", "feature, small"]
SCHEMA = {
    "type": "object",
    "required": ["urgency"],
    "additionalProperties": False,
    "properties": {"urgency": {"type": "integer", "maximum": 3}, "cost": {"type": "number"}},
}


@pytest.fixture(autouse=True)
def model(settings):
    settings.LLM_MODEL = "gpt-site"


def answered(owner, member, answer, prompt="It broke"):
    owner.script_model({"answer": answer})
    return member.run(prompt)


def test_a_choice_is_output_as_written_and_takes_its_branch(studio, owner):
    ask = step("ask", "llm_call", {"branches": {"Bug": "fix"}}, choices=KINDS)
    member = studio.bind(
        workflow(ask, assign("plan", "plan ${input}"), assign("fix", "<${input}>"))
    )

    assert answered(owner, member, ' "bug"\n')["finalOutput"] == "<Bug>"
    assert answered(owner, member, "feature, small")["finalOutput"] == "<plan feature, small>"
    assert ending(answered(owner, member, "Not a Bug")) == REJECTED
    assert owner.model_requests()[0]["body"]["messages"][0]["content"].endswith(
        "nothing else:\nBug\nfeature, small"
    )


def test_a_rejected_answer_is_retried_and_never_passed_on(studio, owner, sweeping):
    fields = {"retry": {"max_attempts": 2, "delay_ms": 0}, "on_error": {"strategy": "skip"}}
    member = studio.bind(workflow(step("ask", "llm_call", fields, choices=KINDS)))

    assert answered(owner, member, "Maybe")["finalOutput"] == ""
    assert len(owner.model_requests()) == 2


def test_json_that_fits_is_output_with_its_digits(studio, owner):
    member = studio.bind(workflow(step("ask", "llm_call", schema=SCHEMA)))

    detail = answered(owner, member, '```json\n{"urgency": 3, "cost": 1.50}\n```')

    assert detail["finalOutput"] == '{"urgency": 3, "cost": 1.50}'


def test_anything_else_fails_and_says_why(studio, owner):
    member = studio.bind(workflow(step("ask", "llm_call", schema=SCHEMA)))
    wrong = {
        '{"urgency": 4}': "`answer.urgency` must be at most 3",
        '{"urgency": "1"}': "of type integer",
        "{}": "must be given",
        '{"urgency": 1, "admin": true}': "`answer.admin` must be left out",
        '{"urgency": 9, "urgency": 1}': "is repeated",
        '{"urgency": 1, "cost": 1e999}': "not a finite number",
        'Sure! {"urgency": 1}': "not valid JSON",
    }

    for answer, words in wrong.items():
        detail = answered(owner, member, answer)
        assert (ending(detail), words in detail["finalError"]) == (REJECTED, True), answer


def test_choices_may_come_from_a_step_and_hold_a_stand_in_too(studio, owner):
    ask = step("ask", "llm_call", choices="${steps.load.json.labels}")
    member, labels = studio.bind(workflow(assign("load", "${input}"), ask)), '{"labels": ["ui"]}'

    assert answered(owner, member, "UI", labels)["finalOutput"] == "ui"
    assert "at least one" in answered(owner, member, "UI", '{"labels": []}')["finalError"]
    assert (
        ending(rehearse(member, labels, draft=True, standIns={"triage/ask": "db"}).until())
        == REJECTED
    )


def test_a_revision_stored_before_they_were_read_still_ignores_them(studio, owner):
    member = studio.bind(workflow(step("ask", "llm_call", choices=KINDS)))
    revisions = Revision.objects.filter(workflow__workflow_id=member.bound["workflowId"])
    revisions.update(language_version=FIRST_VERSION)

    assert answered(owner, member, "Maybe")["finalOutput"] == "Maybe"


@pytest.mark.past_limit("ANSWER_FORM_CHARS")
@pytest.mark.parametrize(
    ("fields", "parameters", "words"),
    [
        ({}, {"choices": []}, "at least one"),
        ({}, {"choices": ["a", "A"]}, "twice"),
        ({}, {"choices": "x" * (limits.ANSWER_FORM_CHARS + 1)}, "longer than"),
        ({}, {"choices": KINDS, "schema": SCHEMA}, "Keep one"),
        ({"branches": {"bug": "ask"}}, {"choices": KINDS}, "Did you mean 'Bug'?"),
        ({}, {"schema": {"type": "text"}}, "is invalid at '$.type'"),
        ({}, {"schema": {"properties": {"a": {"pattern": "x"}}}}, "cannot use 'pattern'"),
        ({}, {"schema": {"items": {"$ref": "#"}}}, "cannot use '$ref'"),
        ({}, {"schema": "object"}, "cannot be read"),
    ],
)
def test_mistakes_are_found_before_a_run(fields, parameters, words):
    [error] = errors(parse(workflow(step("ask", "llm_call", fields, **parameters))))
    assert words in str(error)
