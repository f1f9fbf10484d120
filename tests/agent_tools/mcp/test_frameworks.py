"""The examples for agent frameworks, as a user runs them, with a model that does as it is told."""

import json
import re
import subprocess
import time
from contextlib import ExitStack

import pytest

from tests.support.scripted_model import calling
from tests.support.stack import CHECKOUT
from tests.support.waiting import PATIENCE

PYTHON = CHECKOUT / ".examples/bin/python"
# Longer than openai-agents waits for a tool.
THINKING = 6

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="`make test` installs the frameworks")


@pytest.fixture
def start(site, model, named, person, tracker):
    def script():
        write = {"method": "POST", "relative_path": "/issues", "body": {"title": "Fix it"}}
        yield calling("invoke_operation", json.dumps({"user_service_id": tracker.id, **write}))
        while advised := re.search(
            r"wait: (\d+)", (call := model.last_result())["next_action"] or ""
        ):
            yield calling(
                "get_call", json.dumps({"call_id": call["call_id"], "wait": int(advised[1])})
            )
        yield {"content": f"{call['status']}, {call['effect']}"}

    def start_example(name):
        process = subprocess.Popen(
            [PYTHON, CHECKOUT / "examples" / name, "Open an issue"],
            env=model.environment(site, named.credential),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        running.enter_context(process)
        running.callback(process.kill)
        return process

    person.add_rule("ask", methods=["POST"])
    model.script = script()
    with ExitStack() as running:
        yield start_example


@pytest.mark.parametrize(
    ("button", "ending", "writes"),
    [("Approve", "success, applied", 1), ("Deny", "denied, not_applied", 0)],
)
@pytest.mark.parametrize(
    ("example", "model_polls"), [("with_openai_agents.py", True), ("with_pydantic_ai.py", False)]
)
def test_the_agent_shows_the_link_and_goes_on_when_the_person_decides(
    start, model, browse, owner, tracker, example, model_polls, button, ending, writes
):
    page, process = browse(owner), start(example)

    said = ""
    while not (link := re.search(r"Waiting for your approval: (\S+)", said)):
        line = process.stderr.readline()
        assert line, said
        said += line
    page.goto(link[1])
    time.sleep(THINKING if writes else 0)
    assert (process.poll(), tracker.requests()) == (None, [])
    page.get_by_role("button", name=button, exact=True).click()
    answer, errors = process.communicate(timeout=PATIENCE)

    assert (answer, len(tracker.requests())) == (f"{ending}\n", writes), errors
    assert "Waiting for your approval" not in errors
    assert (len(model.heard) > 2) is model_polls
