"""The shipped nightly digest, on a schedule, on real processes that are killed."""

import time
from urllib.parse import parse_qsl

import pytest

from tests.support.schedules import schedule
from tests.support.studio import Run, Studio, ending, ok
from tests.support.waiting import wait_until
from workflows.examples.first_run import NIGHTLY_DIGEST

ISSUES = 120


@pytest.fixture
def person(api, sandbox, owner, fragile):
    return api(sandbox.token(owner), fragile.url)


def test_it_writes_one_digest_of_what_changed_and_outlives_its_worker(
    api, sandbox, owner, person, fragile
):
    tracker, nyxid = sandbox.service(owner, slug="tracker"), api(sandbox.token(owner), sandbox.url)
    issues = "/api/v1/proxy/s/tracker/issues"
    for number in range(1, ISSUES + 1):
        ok(nyxid.post(issues, json={"title": f'Issue "{number}"'}))
    text = NIGHTLY_DIGEST.yaml(person)
    member = Studio(person).bind(text, unattended=True)
    nightly = schedule(member, confirmedCallSiteIds=["nightly_digest/file"])

    def night():
        # A run's start is rounded down to the second, so a change in that second would be repeated.
        time.sleep(1)
        return Run(person, member.url, ok(nightly.do("run-now"))["runId"])

    def digests():
        return [each["body"].split("\n") for each in tracker.records()[ISSUES:]]

    # The worker dies while it reads the second page, and again once it has sent the digest.
    tracker.fault("GET")
    tracker.fault("GET", delay_after=3)
    first = night()
    wait_until(lambda: len(tracker.requests("GET")) == 2)
    tracker.fault("POST", delay_after=3)
    fragile.kill("worker")
    wait_until(digests)
    fragile.kill("worker")

    assert ending(first.until()) == ("completed", None)
    assert digests() == [[f'- {n}: Issue "{n}"' for n in range(ISSUES, 0, -1)]]
    reads = [dict(parse_qsl(each["query"])) for each in tracker.requests("GET")]
    assert [each.get("cursor") for each in reads if "since" in each] == [None, "71", "71", "21"]

    assert night().until()["finalOutput"] == "Nothing changed."
    ok(nyxid.patch(f"{issues}/7", json={"state": "closed"}))
    ok(nightly.do("renew-key"))
    assert night().until()["finalOutput"] == '- 7: Issue "7"'
    assert len(tracker.requests("POST")) == ISSUES + len(digests()) == ISSUES + 2
    assert len(text.splitlines()) <= 25
