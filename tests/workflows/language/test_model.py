import pytest

from tests.workflows.language.helpers import workflow_of
from workflows.language.actions import Done
from workflows.language.model import Retry
from workflows.language.paths import edges

WORKFLOW = workflow_of("""
    - {id: route, type: switch, branches: {x: check, _default: last}, next: plain}
    - id: check
      type: guard
      parameters: {on_fail: branch, branch_target: route}
      next: last
    - {id: plain, on_error: {strategy: fallback, fallback_step: check}}
    - {id: last}
""")


@pytest.mark.parametrize(
    ("step", "done", "expected"),
    [
        ("route", Done("", branch_key="x", jump="route"), "route"),
        ("route", Done("", branch_key="x"), "check"),
        ("route", Done("", branch_key="other"), "last"),
        ("route", Done(""), "plain"),
        ("check", Done("", branch_key="x"), "last"),
        ("plain", Done(""), "last"),
    ],
)
def test_the_next_step_is_the_jump_the_branch_next_or_the_following_one(step, done, expected):
    assert WORKFLOW.after(WORKFLOW.step(step), done).id == expected


def test_the_run_completes_after_the_last_step():
    assert WORKFLOW.after(WORKFLOW.step("last"), Done("")) is None


def test_edges_are_the_paths_that_a_run_can_take():
    assert [(edge.source, edge.target, edge.label) for edge in edges(WORKFLOW)] == [
        ("route", "check", "x"),
        ("route", "last", "_default"),
        ("check", "last", ""),
        ("check", "route", "check failed"),
        ("plain", "last", ""),
        ("plain", "check", "on error"),
    ]


@pytest.mark.parametrize(
    ("backoff", "delays"), [("fixed", [20, 20, 20]), ("exponential", [20, 40, 60])]
)
def test_retry_delays_double_up_to_a_minute(backoff, delays):
    assert [Retry(5, backoff, 20_000).delay_seconds(failed) for failed in (1, 2, 3)] == delays
