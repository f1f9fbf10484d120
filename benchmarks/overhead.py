"""Time calls through the gateway beside the same calls made straight to NyxID's proxy."""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import httpx
import psutil

from benchmarks import harness, targets
from benchmarks.processes import cpu_seconds, family
from nyxid_sandbox.providers.tracker import DESCRIPTION, OPERATIONS
from tests.support.client import Api
from tests.support.sandbox import Sandbox, Service
from tests.support.stack import Stack

LARGE_CATALOG = 300
DELEGATED, WIDE_TYPED = "Delegated read", f"Typed read, {LARGE_CATALOG} operations"
MOST_TYPED_OVER_DELEGATED = 1.4
RULES = 50
CALLS_PER_BLOCK = 40
WARM_UP_CALLS = 10
IDLE_SECONDS = 1
ISSUE = {"title": "Fix the build", "body": "It fails on the second run. " * 30}


@dataclass
class Samples:
    gateway_seconds: list[float] = field(default_factory=list)
    direct_seconds: list[float] = field(default_factory=list)


@dataclass
class Usage:
    cpu_seconds: float = 0
    wall_seconds: float = 0


@dataclass
class Scenario:
    name: str
    through_gateway: Callable[[], httpx.Response]
    direct: Callable[[], httpx.Response]
    # A quick refusal must not pass for a quick call.
    succeeded: Callable[[dict[str, Any]], bool]
    samples: Samples = field(default_factory=Samples)
    usage: Usage = field(default_factory=Usage)

    def call_both_ways(self, samples: Samples) -> None:
        started = time.perf_counter()
        answer = self.through_gateway()
        between = time.perf_counter()
        self.direct().raise_for_status()
        samples.direct_seconds.append(time.perf_counter() - between)
        samples.gateway_seconds.append(between - started)
        if answer.status_code != 200 or not self.succeeded(answer.json()):
            raise SystemExit(f"{self.name} failed: {answer.status_code} {answer.text}")


class Account:
    """An owner of one tracker, with a client for the gateway and one for NyxID itself."""

    def __init__(self, stack: Stack, sandbox: Sandbox, clients: ExitStack, operations: int) -> None:
        owner = sandbox.user()
        self.tracker: Service = sandbox.service(owner, openapi=description_with(operations))
        self.person = clients.enter_context(Api(sandbox.token(owner), stack.url))
        key = sandbox.key(owner, services=[self.tracker])
        self.api = clients.enter_context(Api(key, stack.url))
        self.nyxid = clients.enter_context(
            httpx.Client(base_url=sandbox.url, headers={"X-API-Key": key}, trust_env=False)
        )
        self.issue_id = self.proxy("POST", "/issues", json=ISSUE).raise_for_status().json()["id"]

    def govern(self) -> None:
        """Call as a named agent from now on, under rules that a read passes one by one."""
        token = self.person.make_agent(self.tracker)["token"]
        self.api.headers["Authorization"] = f"Bearer {token}"
        for number in range(RULES // 5):
            for conditions in (
                {"path_pattern": f"/private-{number}/*"},
                {"methods": ["GET"], "path_pattern": f"*/export-{number}"},
                {"methods": ["POST"], "when": f"body.amount > `{number}`"},
                {"methods": ["PUT"], "over": {"calls": 20 + number, "seconds": 3600}},
                {"when": f"query.project == 'secret-{number}'"},
            ):
                self.person.add_rule("ask", **conditions)

    def proxy(self, method: str, path: str, **options: Any) -> httpx.Response:
        url = f"/api/v1/proxy/s/{self.tracker.slug}{path}?_nyxid_via={self.tracker.id}"
        return self.nyxid.request(method, url, **options)

    def direct_read(self) -> httpx.Response:
        return self.proxy("GET", f"/issues/{self.issue_id}")

    def delegated_read(self) -> httpx.Response:
        return self.api.read(self.tracker, f"/issues/{self.issue_id}")

    def typed_read(self) -> httpx.Response:
        return self.api.typed(self.tracker, "get_issue", {"path_params": {"id": self.issue_id}})


def description_with(operations: int) -> dict[str, Any]:
    """The tracker's description, padded with copies of its operations under other paths."""
    routes = [(each.contract["path"], each.contract["method"].lower()) for each in OPERATIONS]
    paths = dict(DESCRIPTION["paths"])
    for number in range(operations - len(routes)):
        path, method = routes[number % len(routes)]
        item = DESCRIPTION["paths"][path]
        paths[f"/copy-{number}{path}"] = {
            "parameters": item.get("parameters", []),
            method: item[method] | {"operationId": f"copy_{number}"},
        }
    return DESCRIPTION | {"paths": paths}


def scenarios(small: Account, large: Account, governed: Account) -> list[Scenario]:
    def has_the_issue(projection: dict[str, Any]) -> bool:
        return projection["status"] == "succeeded" and projection["data"]["body"] == ISSUE["body"]

    keys = (f"write-{number}" for number in count())
    return [
        Scenario(DELEGATED, small.delegated_read, small.direct_read, has_the_issue),
        Scenario(
            f"The same by a named agent, under {RULES} rules",
            governed.delegated_read,
            governed.direct_read,
            has_the_issue,
        ),
        Scenario(
            f"Typed read, {len(OPERATIONS)} operations",
            small.typed_read,
            small.direct_read,
            has_the_issue,
        ),
        Scenario(WIDE_TYPED, large.typed_read, large.direct_read, has_the_issue),
        Scenario(
            f"Search, {LARGE_CATALOG} operations",
            lambda: large.api.tool("search_operations", {"query": "get an issue"}),
            lambda: large.nyxid.get("/api/v1/mcp/config"),
            lambda found: bool(found["operations"]) and not found["diagnostics"],
        ),
        Scenario(
            "Write",
            lambda: small.api.write(small.tracker, body=ISSUE, idempotency_key=next(keys)),
            lambda: small.proxy("POST", "/issues", json=ISSUE),
            lambda receipt: receipt["effect"] == "applied",
        ),
    ]


@contextmanager
def metered(processes: list[psutil.Process], usage: Usage) -> Iterator[None]:
    cpu_before, started = cpu_seconds(processes), time.perf_counter()
    yield
    usage.cpu_seconds += cpu_seconds(processes) - cpu_before
    usage.wall_seconds += time.perf_counter() - started


def measure(backend: str, rounds: int) -> tuple[list[Scenario], float]:
    """The scenarios with their samples, and the share of a core that the gateway uses when idle."""
    with harness.gateway(backend) as (stack, sandbox), ExitStack() as clients:
        sizes = (len(OPERATIONS), LARGE_CATALOG, len(OPERATIONS))
        small, large, governed = (Account(stack, sandbox, clients, size) for size in sizes)
        governed.govern()
        measured = scenarios(small, large, governed)
        for scenario in measured * WARM_UP_CALLS:
            scenario.call_both_ways(Samples())

        processes = family(stack.process.pid)
        idle, rng = Usage(), random.Random(0)
        for _ in range(rounds):
            with metered(processes, idle):
                time.sleep(IDLE_SECONDS)
            for scenario in rng.sample(measured, len(measured)):
                with metered(processes, scenario.usage):
                    for _ in range(CALLS_PER_BLOCK):
                        scenario.call_both_ways(scenario.samples)
    return measured, idle.cpu_seconds / idle.wall_seconds


def row(backend: str, scenario: Scenario, idle_share: float) -> dict[str, object]:
    samples, usage = scenario.samples, scenario.usage
    gateway, direct = map(statistics.median, (samples.gateway_seconds, samples.direct_seconds))
    cpu = (usage.cpu_seconds - idle_share * usage.wall_seconds) / len(samples.gateway_seconds)
    return {
        "Backend": harness.BACKENDS[backend],
        "Call": scenario.name,
        "Direct, ms": f"{direct * 1000:.1f}",
        "Gateway, ms": f"{gateway * 1000:.1f}",
        "Ratio": f"{gateway / direct:.1f}",
        "Gateway CPU, ms": f"{cpu * 1000:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.overhead", description=__doc__)
    parser.add_argument("--backend", choices=harness.BACKENDS, help="default: both")
    parser.add_argument("--rounds", type=int, default=10, help=f"of {CALLS_PER_BLOCK} calls each")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    backends = [options.backend] if options.backend else list(harness.BACKENDS)
    harness.require(backends)

    rows, idle_costs, found = [], [], []
    for backend in backends:
        measured, idle_share = measure(backend, options.rounds)
        rows += [row(backend, scenario, idle_share) for scenario in measured]
        seconds = {each.name: statistics.median(each.samples.gateway_seconds) for each in measured}
        name = f"{harness.database_name(backend)}: {WIDE_TYPED.lower()}, over a delegated read"
        ratio = seconds[WIDE_TYPED] / seconds[DELEGATED]
        found.append(targets.at_most(name, ratio, MOST_TYPED_OVER_DELEGATED))
        idle_costs.append(f"{idle_share:.1%} of a core ({harness.BACKENDS[backend]})")
    print(harness.markdown_table(rows))
    print(f"\n{options.rounds * CALLS_PER_BLOCK} calls a row. {harness.machine()}")
    print(f"Idle cost, subtracted: {' and '.join(idle_costs)}.")
    sys.exit(targets.report(found))


if __name__ == "__main__":
    main()
