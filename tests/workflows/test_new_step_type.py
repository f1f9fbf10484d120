"""A new fan-out type needs one record and one registration, and no other change."""

from dataclasses import dataclass

import pytest

from tests.support.studio import ending, step, steps_of, workflow
from tests.workflows.language.helpers import errors, warnings, workflow_of
from workflows.language.actions import Done, Failed, FanOut
from workflows.language.call_sites import call_sites
from workflows.language.parameters import whole_number
from workflows.language.step_type import Children, Repetition, StepType, dry_run
from workflows.language.steps import STEP_TYPES
from workflows.language.steps.fan_out import ITEM_PARAMETERS, concurrency, items_of


@dataclass(frozen=True, kw_only=True)
class Quorum(FanOut):
    needed: int


def start(step, parameters, input):
    needed = whole_number(parameters, "needed") or 1
    return Quorum(items_of(step, parameters, input), concurrency(parameters), needed=needed)


def finish_once_enough_succeed(state):
    needed = state.action().needed
    votes = state.successes(limit=needed)
    return Done("+".join(vote.output for vote in votes)) if len(votes) == needed else None


QUORUM = StepType(
    "quorum",
    aliases=("enough",),
    parameters=(*ITEM_PARAMETERS, "voter", "needed"),
    start=start,
    action=Quorum,
    children=Children(
        label="vote",
        repetition=Repetition.EACH_ITEM,
        type_parameters=("voter",),
        variable_names=("seat",),
        variables=lambda child: {"seat": str(child.index + 1)},
        after_child=finish_once_enough_succeed,
        after_all=lambda state: Failed("no quorum"),
    ),
    checks=(dry_run(start),),
)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(STEP_TYPES, QUORUM.name, QUORUM)


def poll(needed):
    voter = {"voter": "assign", "sub_param_value": "${seat}${input}"}
    return workflow(step("poll", "enough", needed=needed, max_concurrent_workers=1, **voter))


def test_it_finishes_early_and_the_engine_cancels_the_other_children(studio, worker):
    detail = studio.bind(poll(needed=2)).run('["a", "b", "c"]')

    assert detail["finalOutput"] == "1a+2b"
    assert {label: row["status"] for label, row in steps_of(detail).items()} == {
        "poll": "succeeded",
        "poll_vote_0": "succeeded",
        "poll_vote_1": "succeeded",
        "poll_vote_2": "cancelled",
    }


def test_it_decides_its_result_when_no_child_is_left(studio, worker):
    detail = studio.bind(poll(needed=3)).run('["a", "b"]')

    assert ending(detail) == ("failed", "WORKFLOW_STEP_FAILED")
    assert detail["finalError"] == "no quorum"


def test_its_parameters_and_its_childrens_variables_are_checked():
    checked = workflow_of("""
        - id: poll
          type: quorum
          parameters: {needed: few, neded: 2, voter: assign, sub_param_value: "${seat} ${chair}"}
    """)

    number, variable = errors(checked)
    assert "needed must be a whole number" in number.message
    assert variable.fix == "A child has input, output, seat, and the workflow's own names."
    assert [each.fix for each in warnings(checked)] == ["Did you mean 'needed'?"]


def test_a_child_that_calls_a_service_is_a_call_site():
    calling = workflow_of("""
        - id: poll
          type: quorum
          parameters: {voter: Tool_Call, sub_param_tool: nyxid_proxy}
    """)

    assert [site.id for site in call_sites(calling)] == ["parcels/poll/sub-step"]
