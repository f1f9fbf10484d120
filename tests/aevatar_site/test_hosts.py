"""Two hosts of each role, through restarts of what they share. benchmarks/hosts.py adds load."""

import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import pytest

from tests.support import private_servers
from tests.support.client import Api, outcome, refusal
from tests.support.cluster import Balanced, Cluster, Host
from tests.support.slow_provider import slow_provider
from tests.support.studio import Studio, ending, ok, step, titles, workflow, write
from tests.support.timing import at_once
from tests.support.triggers import trigger
from tests.support.waiting import PATIENCE, wait_until
from tests.workflows.test_files import EXTRACT, upload

APPLIED = ("success", "applied")
A_SESSION = {"sessionid": "x" * 32}
AWAIT_SIGNAL = workflow(step("wait", "wait_signal", timeout_seconds=600))


@pytest.fixture(scope="module")
def cluster(sandbox, tmp_path_factory):
    if reason := private_servers.why_unavailable():
        pytest.skip(reason)
    env = {"DJANGO_SETTINGS_MODULE": "tests.support.impatient"}
    with Cluster(tmp_path_factory.mktemp("hosts"), sandbox.url, env) as cluster:
        yield cluster


@pytest.fixture
def agent(cluster, sandbox, owner):
    with Balanced(sandbox.key(owner), cluster) as agent:
        yield agent


@pytest.fixture
def direct(cluster, agent):
    """The agent, at the first web host alone."""
    with Api(agent.credential, cluster.webs[0].url) as direct:
        yield direct


@pytest.fixture
def person(cluster, sandbox, owner):
    with Balanced(sandbox.token(owner), cluster) as person:
        yield person


@pytest.fixture
def slow(sandbox, owner):
    with slow_provider(sandbox, owner) as slow:
        yield slow


def test_hosts_agree_on_callers_keys_and_files(cluster, agent, person, tracker):
    first, replay = (ok(agent.write(tracker, idempotency_key="k")) for _ in cluster.webs)
    run = Studio(person).bind(workflow(EXTRACT)).run(inputParts=[upload(b"Seen elsewhere")])

    assert (first["call_id"], len(tracker.requests())) == (replay["call_id"], 1)
    assert (ending(run), "Seen elsewhere" in str(run)) == (("completed", None), True)
    kept = [path for host in cluster.hosts for path in host.folder.glob("data-*/**/*")]
    assert [path for path in kept if path.is_file()] == []


def test_hosts_share_a_budget(agent, person, echo):
    person.add_rule("deny", over={"calls": 5, "seconds": 3600})

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda n: agent.write(echo, f"Note {n}"), range(12)))

    accepted = [agent.until(each.json()) for each in answers if each.status_code != 403]
    assert (len(accepted), len(echo.proxy_requests())) == (5, 5)


def test_a_delivery_that_reaches_both_hosts_starts_one_run(cluster, person, tracker):
    text = workflow(write("file", tracker, "${trigger.delivery_id}"))
    member = Studio(person).bind(text, unattended=True)
    hook, ids = trigger(member, confirmedCallSiteIds=["triage/file"]), list("abcdefghijkl")

    def deliver(id, host):
        body, headers = hook.signed(id=id)
        with Api(url=host.url) as sender:
            return ok(sender.post(hook.address, content=body, headers=headers))

    for id in ids:
        one, other = at_once(*(partial(deliver, id, host) for host in cluster.webs))
        assert (one["id"], one["duplicate"]) == (other["id"], not other["duplicate"])

    hook.until(*["completed"] * len(ids))
    assert sorted(titles(tracker)) == ids


def test_deliveries_that_race_a_deletion_are_deleted_or_refused(cluster, person):
    hook = trigger(Studio(person).bind(AWAIT_SIGNAL))

    def keep_sending():
        return wait_until(lambda: (status := hook.send().status_code) != 202 and status)

    def delete():
        wait_until(lambda: hook.get()["runsUnderWay"])
        return hook.delete().status_code

    assert at_once(delete, *[keep_sending] * 4) == [202, *[404] * 4]
    runs = ok(person.get(f"{hook.member.url}/runs"))["runs"]
    assert {run["status"] for run in runs} == {"stopped"}
    assert "deadlock" not in cluster.logs()


def test_a_host_without_a_shared_secret_says_so_and_does_not_start(cluster, tmp_path):
    host = Host("worker", tmp_path / "host", cluster.env | {"SECRET_KEY": ""})

    host.start()

    try:
        assert host.process.wait(PATIENCE) == 1
    finally:
        host.kill()
    (line,) = host.logs().splitlines()
    assert "Set SECRET_KEY to the same value on every host" in line


def test_writes_outlast_a_redis_that_comes_back_empty(cluster, agent, tracker):
    cluster.redis.stop(signal.SIGKILL)
    accepted = [ok(agent.write(tracker, title, wait=0, idempotency_key=title)) for title in "abc"]
    cluster.redis.start()

    assert [each["status"] for each in accepted] == ["pending"] * 3
    assert [outcome(agent.until(each)) for each in accepted] == [APPLIED] * 3
    assert sorted(titles(tracker)) == ["a", "b", "c"]


def test_an_answer_and_a_stream_outlast_postgresql(cluster, direct, agent, person, slow):
    member = Studio(person).bind(AWAIT_SIGNAL)
    events = member.stream()
    run_id = next(events)["custom"]["payload"]["runId"]
    held = ok(agent.write(slow.service, wait=0, idempotency_key="k"))
    wait_until(lambda: slow.held)

    cluster.postgresql.stop()
    try:
        slow.let_go.set()
        refused = direct.write(slow.service, "Meanwhile")
        page = httpx.get(direct.base_url.join("/admin/"), cookies=A_SESSION, trust_env=False)
        wait_until(lambda: f"retrying to save the answer to {held['call_id']}" in cluster.logs())
    finally:
        cluster.postgresql.start()

    assert (refusal(refused), refused.headers["Retry-After"]) == (
        (503, "DATABASE_UNAVAILABLE"),
        "1",
    )
    assert (page.status_code, "Something went wrong" in page.text) == (503, True)
    receipt = agent.until(held)
    assert (outcome(receipt), receipt["resource_id"]) == (APPLIED, "7")
    assert len(slow.service.requests()) == 1
    ok(person.post(f"{member.url}/runs/{run_id}:signal", json={"signalName": "default"}))
    assert "runFinished" in list(events)[-1]


def test_hosts_that_get_sigterm_finish_their_work_and_leave_the_rest(
    cluster, direct, agent, person, tracker, slow
):
    """It comes last, because it leaves one host of each role stopped."""
    leaving = cluster.webs[0], cluster.workers[0], cluster.schedulers[0]
    spare = cluster.workers[1]
    spare.stop()
    events = Studio(person).bind(AWAIT_SIGNAL).seen_by(direct).stream()
    next(events)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(direct.write, slow.service, wait=60)
        wait_until(lambda: slow.held)
        spare.start()

        for host in leaving:
            host.process.terminate()

        assert waiting.result().status_code == 202
    assert list(events)[-1]["custom"]["name"] == "aevatar.run.detached"
    assert outcome(agent.until(ok(agent.write(tracker, idempotency_key="k")))) == APPLIED
    assert leaving[1].process.poll() is None
    slow.let_go.set()
    assert [host.process.wait(PATIENCE) for host in leaving] == [0, 0, 0]
    assert outcome(agent.call(waiting.result().json())) == APPLIED
    assert len(slow.service.requests()) == len(tracker.requests()) == 1
