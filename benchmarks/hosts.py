"""Two hosts of each role: restart everything under load, then crowd them with slow work."""

import argparse
import json
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks import harness
from benchmarks.comparison import Json, compare
from tests.support import private_servers
from tests.support.client import Api, has_ended
from tests.support.cluster import Balanced, Cluster
from tests.support.sandbox import Sandbox
from tests.support.slow_provider import slow_provider
from tests.support.studio import Studio, step, workflow, write
from tests.support.waiting import wait_until

WRITERS = 8
WRITES_EITHER_SIDE = 40
HELD_WRITES = 4
CROWD = 200
# The crowd's reads and writes arrive in waves of this many each.
WAVE = 25
PROBES = 20

# Seconds
PROVIDER_PAUSE = 0.3
# Longer than a worker is given when it shares `serve` with the other roles.
SLOW_WRITE = 12
# Longer than a thread waits for a connection.
OUTAGE = 12
REDIS_OUTAGE = 2
LONGEST_HOLD = 300
SETTLING = 90
RESPONSIVE = 1


def restart_redis(cluster: Cluster) -> None:
    """The workers are frozen for a moment first, so that it dies holding messages."""
    workers = [
        child
        for host in cluster.workers
        for child in psutil.Process(host.process.pid).children(recursive=True)
    ]
    for worker in workers:
        worker.suspend()
    try:
        with cluster.redis.connect() as redis:
            wait_until(lambda: redis.llen("aevatar:celery"))
        cluster.redis.stop(signal.SIGKILL)
    finally:
        for worker in workers:
            worker.resume()
    time.sleep(REDIS_OUTAGE)
    cluster.redis.start()


def restart_postgresql(cluster: Cluster) -> None:
    cluster.postgresql.stop()
    time.sleep(OUTAGE)
    cluster.postgresql.start()


def crash_postgresql(cluster: Cluster) -> None:
    cluster.postgresql.stop(signal.SIGQUIT)
    cluster.postgresql.start()


def roll(cluster: Cluster) -> None:
    for hosts in zip(cluster.webs, cluster.workers, cluster.schedulers, strict=True):
        for host in hosts:
            host.process.terminate()
        for host in hosts:
            if status := host.stop():
                raise RuntimeError(f"The {host.role} host stopped with status {status}")
            host.start()
        for host in hosts:
            host.wait_ready()


UPSETS = {
    "redis": ("Redis killed, back empty", restart_redis),
    "postgresql": (f"PostgreSQL stopped for {OUTAGE} s", restart_postgresql),
    "crash": ("PostgreSQL crashed", crash_postgresql),
    "rolling": ("SIGTERM to every host, half at a time", roll),
}


class Traffic:
    """One owner's writes, each under a key, and runs of two writes, until told to stop."""

    def __init__(self, cluster: Cluster, sandbox: Sandbox, cleanup: ExitStack) -> None:
        owner = sandbox.user()
        # It ignores idempotency keys and has no read-back, so nothing hides a repeat or a doubt.
        self.tracker, self.run_tracker = (
            sandbox.service(owner, catalog_slug="plain-tracker") for _ in range(2)
        )
        for tracker in (self.tracker, self.run_tracker):
            tracker.fault("POST", times=None, delay_after=PROVIDER_PAUSE)
        self.agent = cleanup.enter_context(Balanced(sandbox.key(owner), cluster))
        person = cleanup.enter_context(Balanced(sandbox.token(owner), cluster))
        steps = (write(name, self.run_tracker, f"${{tag}} {name}") for name in ("one", "two"))
        tag = step("tag", "assign", target="tag", value="${input}")
        self.member = Studio(person).bind(workflow(tag, *steps), unattended=True)
        self.receipts: dict[str, list[Json]] = {}
        self.runs: list = []
        self.stopping = threading.Event()
        self._numbers = count()

    def let_through(self) -> None:
        wanted = len(self.receipts) + WRITES_EITHER_SIDE
        wait_until(lambda: len(self.receipts) >= wanted, 2 * SETTLING)

    def hold_some_writes(self) -> None:
        self.tracker.clear_faults()
        self.tracker.fault("POST", times=HELD_WRITES, delay_after=SLOW_WRITE)
        self.tracker.fault("POST", times=None, delay_after=PROVIDER_PAUSE)
        wanted = len(self.tracker.requests()) + HELD_WRITES
        wait_until(lambda: len(self.tracker.requests()) >= wanted)

    def write(self) -> None:
        while not self.stopping.is_set():
            title = f"write-{next(self._numbers)}"
            response = self.agent.write(self.tracker, title, idempotency_key=title, wait=1)
            self.receipts[title] = [response.raise_for_status().json()]

    def start_runs(self) -> None:
        while not self.stopping.wait(0.5):
            # It carries no idempotency key, so one that gets no answer is not sent again.
            body = {"prompt": f"run-{next(self._numbers)}"}
            request = self.member.api.build_request(
                "POST", f"{self.member.url}/invoke/chat", json=body
            )
            try:
                response = Api.send(self.member.api, request)
            except httpx.TransportError:
                continue
            if response.is_success:
                self.runs.append((body["prompt"], response.json()["runId"]))

    def settle(self) -> None:
        deadline = time.monotonic() + SETTLING
        for seen in self.receipts.values():
            # Read again even if it had ended: a restart must not have undone its receipt.
            seen.append(self.agent.call(seen[-1]))
            while not has_ended(seen[-1]) and time.monotonic() < deadline:
                time.sleep(0.5)
                seen.append(self.agent.call(seen[-1]))
        while self._unfinished_runs() and time.monotonic() < deadline:
            time.sleep(1)

    def faults_of_runs(self) -> tuple[int, int]:
        """Writes that arrived twice, and runs that are unfinished or short of a write."""
        stored = Counter(record["title"] for record in self.run_tracker.records())
        short = {tag for tag, _ in self.runs if not (stored[f"{tag} one"] and stored[f"{tag} two"])}
        return sum(times > 1 for times in stored.values()), len(short | self._unfinished_runs())

    def _unfinished_runs(self) -> set[str]:
        def status(run_id: str) -> str:
            run = self.member.api.get(f"/api/workflow/observatory/runs/{run_id}")
            return run.json()["summary"]["status"]

        return {tag for tag, run_id in self.runs if status(run_id) != "completed"}


def upset(cluster: Cluster, sandbox: Sandbox, name: str) -> tuple[bool, Json]:
    label, act = UPSETS[name]
    with ExitStack() as cleanup:
        traffic = Traffic(cluster, sandbox, cleanup)
        with ThreadPoolExecutor(WRITERS + 1) as pool:
            clients = [pool.submit(job) for job in [traffic.write] * WRITERS + [traffic.start_runs]]
            try:
                traffic.let_through()
                traffic.hold_some_writes()
                act(cluster)
                traffic.let_through()
            finally:
                traffic.stopping.set()
        for client in clients:
            client.result()
        traffic.settle()
        found = compare(traffic.receipts, traffic.tracker.records(), traffic.tracker.requests())
        repeated_in_runs, lost_runs = traffic.faults_of_runs()
    ends = [seen[-1] for seen in traffic.receipts.values()]
    faults = {
        "Repeated": len(found.duplicates) + repeated_in_runs,
        "Lost": len(found.lost) + lost_runs,
        "Wrong receipts": len(found.wrong),
        "Uncertain or failed": sum(has_ended(end) and end["status"] != "success" for end in ends),
    }
    load = {"Writes": len(ends), "Runs": len(traffic.runs), "Resent": traffic.agent.resent}
    print(label, load | faults, file=sys.stderr)
    return not any(faults.values()), {"Upset": label, **load, **faults}


@contextmanager
def crowd(url: str, sandbox: Sandbox) -> Iterator[None]:
    """One caller's held reads, held writes and open streams, all on one web process."""
    owner = sandbox.user()
    token = sandbox.token(owner)
    with ThreadPoolExecutor(2 * CROWD) as pool, ExitStack() as cleanup:
        # One client keeps at most 100 connections.
        clients = [cleanup.enter_context(Api(token, url)) for _ in range(CROWD // 10)]
        for client in clients:
            client.timeout = LONGEST_HOLD
        apis = [clients[number % len(clients)] for number in range(CROWD)]
        member = Studio(apis[0]).bind(workflow(step("wait", "wait_signal", timeout_seconds=3600)))
        route = f"{member.url}/invoke/chat:stream"
        streams = [_events(cleanup.enter_context(api.stream("POST", route))) for api in apis]
        run_ids = [next(events)["custom"]["payload"]["runId"] for events in streams]

        slow = cleanup.enter_context(slow_provider(sandbox, owner))
        calls: list[Future[httpx.Response]] = []

        def are_all_held() -> bool:
            for call in filter(Future.done, calls):
                call.result().raise_for_status()
            return len(slow.held) == len(calls)

        for number, api in enumerate(apis, start=1):
            calls.append(pool.submit(api.read, slow.service))
            calls.append(pool.submit(api.write, slow.service, f"held-{number}", wait=60))
            if number % WAVE == 0:
                wait_until(are_all_held, LONGEST_HOLD)
        yield
        slow.let_go.set()
        ends = Counter(clients[0].until(call.result().json())["status"] for call in calls)
        for run_id in run_ids:
            signal_url = f"{member.url}/runs/{run_id}:signal"
            member.api.post(signal_url, json={"signalName": "default"}).raise_for_status()
        ends.update(next(iter(list(events)[-1])) for events in streams)
        arrivals = len(slow.service.requests())
    expected = {"runFinished": CROWD, "succeeded": CROWD, "success": CROWD}
    if ends != expected or arrivals != len(calls):
        raise RuntimeError(f"The crowd ended as {ends}, in {arrivals} requests.")


def _events(stream: httpx.Response) -> Iterator[Json]:
    lines = stream.raise_for_status().iter_lines()
    return (json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:"))


def probe(url: str, sandbox: Sandbox) -> dict[str, list[float]]:
    """Seconds that another owner's requests take."""
    owner = sandbox.user()
    tracker = sandbox.service(owner, catalog_slug="plain-tracker")
    times: dict[str, list[float]] = {}

    def timed(name: str, request: Callable[[], httpx.Response]) -> None:
        started = time.monotonic()
        response = request()
        times.setdefault(name, []).append(time.monotonic() - started)
        if response.status_code != 200 or response.json().get("error_code"):
            raise RuntimeError(f"{name}: {response.status_code} {response.text}")

    with Api(sandbox.key(owner), url) as agent, Api(sandbox.token(owner), url) as person:
        person.add_rule("ask", methods=["PATCH"])
        for number in range(PROBES):
            title = f"probe-{number}"
            timed("`/healthz`", partial(agent.get, "/healthz"))
            timed("`/readyz`", partial(agent.get, "/readyz"))
            timed("A read", partial(agent.read, tracker))
            timed("A write, to its receipt", partial(agent.write, tracker, title))
            asked = agent.write(tracker, title, "/issues/1", method="PATCH").json()
            timed("A decision", partial(person.decide, asked))
    return times


def responsiveness(cluster: Cluster, sandbox: Sandbox) -> tuple[bool, str]:
    web = cluster.webs[0]
    idle = probe(web.url, sandbox)
    with crowd(web.url, sandbox):
        crowded = probe(web.url, sandbox)
        children = psutil.Process(web.process.pid).children(recursive=True)
        busiest = max(children, key=psutil.Process.num_threads)
        threads, memory = busiest.num_threads(), busiest.memory_info().rss

    def spread(times: list[float]) -> str:
        return f"{statistics.median(times) * 1000:.0f}, {max(times) * 1000:.0f}"

    rows = [
        {
            "Another caller's": name,
            "Idle: p50, worst (ms)": spread(idle[name]),
            "Crowded: p50, worst (ms)": spread(times),
        }
        for name, times in crowded.items()
    ]
    footer = f"The crowded web process had {threads} threads and {memory / 2**20:.0f} MiB."
    is_responsive = all(statistics.median(times) < RESPONSIVE for times in crowded.values())
    return is_responsive, f"{harness.markdown_table(rows)}\n\n{footer}"


def main() -> int:
    parts = [*UPSETS, "crowd"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hosts", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="default: all")
    parser.add_argument("--logs", action="store_true", help="print what the hosts logged")
    options = parser.parse_args()
    parts = options.only or parts
    # So that its servers are stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if reason := private_servers.why_unavailable():
        raise SystemExit(reason)

    with (
        TemporaryDirectory(prefix="aevatar-benchmark-") as folder,
        Sandbox.start(Path(folder, "sandbox")) as sandbox,
        Cluster(folder, sandbox.url) as cluster,
    ):
        try:
            upsets = [upset(cluster, sandbox, name) for name in parts if name in UPSETS]
            passed = all(is_clean for is_clean, _ in upsets)
            if upsets:
                print(harness.markdown_table([row for _, row in upsets]), end="\n\n", flush=True)
            if "crowd" in parts:
                is_responsive, report = responsiveness(cluster, sandbox)
                passed = passed and is_responsive
                print(report)
        finally:
            if options.logs:
                print(cluster.logs(), file=sys.stderr)
    print(harness.machine())
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
