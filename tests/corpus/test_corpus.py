import json
import os
from types import SimpleNamespace

import pytest

from tests.corpus.cases import Case
from tests.corpus.replay import FAILED, MODEL, PASSED, REFUSED, Verdict, replay
from tests.support.studio import call, request, workflow

pytestmark = pytest.mark.usefixtures("worker")

SERVICE = SimpleNamespace(id="__DEPOT_USER_SERVICE_ID__")
PACK = call("pack", request(SERVICE, "POST", "/__DEPOT__/crates"), {"body": {"size": "${input}"}})
RUN = {
    "name": "large",
    "prompt": "large",
    "files": [],
    "approvals": 1,
    "requests": ["POST /north/crates"],
    "expect": {"crate": {"sealed": True}},
    "expect_steps": ["pack"],
}


@pytest.mark.parametrize("number", [1, 3, 4, 5, 7, 9, 12, 13, 16, 18, 19, 20, 24, 26, 27])
def test_a_published_case_passes(sandbox, settings, number):
    settings.LLM_MODEL = MODEL
    if not (folder := os.environ.get("CORPUS_DIR")):
        pytest.skip("CORPUS_DIR does not name a folder of acceptance cases")

    assert replay(Case.read(folder, f"{number:02}"), sandbox) == Verdict(PASSED)


@pytest.fixture
def replayed(sandbox, tmp_path):
    def replay_own_case(step=PACK, **changes):
        answer = {"status": 201, "json": {"crate": {"id": 7, "sealed": True}}}
        facts = {
            "workflow": "crates.yaml",
            "placeholders": {SERVICE.id: "us-depot", "__DEPOT__": "north"},
            "downstream": [{"method": "POST", "path": "/north/crates", **answer}],
            "runs": [RUN | changes],
        }
        (tmp_path / "cases").mkdir()
        (tmp_path / "cases/crates.json").write_text(json.dumps(facts))
        (tmp_path / "crates.yaml").write_text(workflow(step))
        return replay(Case.read(tmp_path, "crates"), sandbox)

    return replay_own_case


def test_a_case_that_is_met_passes(replayed):
    assert replayed() == Verdict(PASSED)


def test_each_difference_from_a_case_is_named(replayed):
    expect = {"crate": {"sealed": 1, "label": "x"}}

    verdict = replayed(approvals=0, requests=[], expect=expect, expect_steps=["ship"])

    assert verdict == Verdict(
        FAILED,
        [
            "large: 1 approvals, expected 0",
            "large: requests ['POST /north/crates'], expected []",
            "large: steps ['ship'] did not succeed",
            "large: output.crate.sealed is true, expected 1",
            "large: output.crate.label is missing",
        ],
    )


def test_a_run_that_fails_fails_its_case(replayed):
    verdict = replayed(call("pack", request(SERVICE, "POST", "/nowhere"), {"body": {}}))

    assert verdict.outcome == FAILED
    assert "NYXID_PROXY_HTTP_404" in verdict.reasons[-1]


def test_a_step_type_that_is_not_supported_is_refused_by_name(replayed):
    verdict = replayed({"id": "think", "type": "reflect"})

    assert verdict.outcome == REFUSED
    assert "reflect" in verdict.reasons[0]
