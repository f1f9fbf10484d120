"""Put GitHub's description behind the sandbox: what is admitted, and what its width costs."""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks import harness, recall
from benchmarks.overhead import Usage, metered
from tests.support.client import TOOLS, Api
from tests.support.sandbox import Service

QUERIES = Path(__file__).with_name("github-queries.model-labelled.json")
ADMITTED_SHARE = 0.95
ADDED_MS = 150
WARM_UP_CALLS = 3
REPOSITORY = {"owner": "example", "repo": "hello"}

Json = dict[str, Any]


@dataclass
class Scenario:
    name: str
    call: Callable[[], httpx.Response]
    # A quick refusal must not pass for a quick call.
    succeeded: Callable[[Json], bool]
    has_target: bool = True
    call_ms: list[float] = field(default_factory=list)
    fetch_ms: list[float] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def run(self, fetch_catalog: Callable[[], httpx.Response]) -> None:
        started = time.perf_counter()
        answer = self.call()
        between = time.perf_counter()
        fetch_catalog()
        self.fetch_ms.append((time.perf_counter() - between) * 1000)
        self.call_ms.append((between - started) * 1000)
        if answer.status_code != 200 or not self.succeeded(answer.json()):
            raise SystemExit(f"{self.name} failed: {answer.status_code} {answer.text}")

    @property
    def added_ms(self) -> list[float]:
        return [call - fetch for call, fetch in zip(self.call_ms, self.fetch_ms, strict=True)]

    def row(self) -> dict[str, object]:
        figures = {
            "Fetching the catalog, ms": statistics.median(self.fetch_ms),
            "Added, ms": statistics.median(self.added_ms),
            "Added, 90th percentile": statistics.quantiles(self.added_ms, n=10)[-1],
            "Gateway CPU, mean ms": self.usage.cpu_seconds * 1000 / len(self.call_ms),
        }
        return {"Call": self.name} | {column: f"{ms:.0f}" for column, ms in figures.items()}


def scenarios(api: Api, github: Service) -> list[Scenario]:
    queries, titles = cycle(recall.read_cases(QUERIES)), (f"Issue {n}" for n in count())
    return [
        Scenario(
            "Search",
            lambda: api.tool("search_operations", {"query": next(queries).query}),
            lambda page: bool(page["operations"]),
        ),
        Scenario(
            "Search with a request of two steps",
            lambda: api.tool("search_operations", two_steps(next(queries), next(queries))),
            lambda page: bool(page["operations"]),
        ),
        Scenario(
            "Listing with no query",
            lambda: api.tool("search_operations"),
            lambda page: bool(page["operations"]),
            has_target=False,
        ),
        Scenario(
            "Typed read",
            lambda: api.typed(github, "issues/list-for-repo", {"path_params": REPOSITORY}),
            lambda projection: projection["status"] == "succeeded",
        ),
        Scenario(
            "Typed write",
            lambda: api.typed(
                github,
                "issues/create",
                {"path_params": REPOSITORY, "body": {"title": next(titles)}},
            ),
            lambda receipt: receipt["effect"] == "applied",
        ),
    ]


def two_steps(first: recall.Case, second: recall.Case) -> Json:
    return {"user_request": f"{first.query}, and then {second.query}", "query": first.query}


def admitted_and_dropped(api: Api) -> tuple[int, list[Json]]:
    admitted, cursor = set(), None
    while True:
        response = api.tool("search_operations", {"limit": 50, "cursor": cursor})
        page = response.raise_for_status().json()
        admitted |= {operation["operation_id"] for operation in page["operations"]}
        if not (cursor := page["next_cursor"]):
            return len(admitted), page["diagnostics"]


def measure(description: Json, calls: int) -> dict[str, bool]:
    """Print the figures, and return each target with whether it was met."""
    with harness.gateway("sqlite") as (stack, sandbox):
        owner = sandbox.user()
        github = sandbox.service(owner, "echo", slug="github")
        key = sandbox.key(owner, services=[github])
        nyxid = httpx.Client(base_url=sandbox.url, headers={"X-API-Key": key}, trust_env=False)
        with Api(key, stack.url) as api, nyxid:
            narrow_tools = api.get(TOOLS).raise_for_status().content
            github.update(openapi=description)
            wide_tools = api.get(TOOLS).raise_for_status().content

            def fetch_catalog() -> httpx.Response:
                return nyxid.get("/api/v1/mcp/config").raise_for_status()

            catalog = fetch_catalog()
            admitted, diagnostics = admitted_and_dropped(api)
            for scenario in scenarios(api, github) * WARM_UP_CALLS:
                scenario.run(fetch_catalog)
            supervisor = psutil.Process(stack.process.pid)
            processes = [supervisor, *supervisor.children(recursive=True)]
            measured = scenarios(api, github)
            for scenario in measured:
                with metered(processes, scenario.usage):
                    for _ in range(calls):
                        scenario.run(fetch_catalog)

    total = catalog.json()["total_endpoints"]
    print(f"Catalog: {total} operations, {len(catalog.content) / 2**20:.1f} MiB.")
    print(f"Admitted: {admitted} ({admitted / total:.1%}).")
    for each in diagnostics:
        print(f"- {each['count']} {each['code']}: {each['message']}")
    print(f"Tool list: {len(narrow_tools)} bytes before, {len(wide_tools)} after.\n")
    print(harness.markdown_table([scenario.row() for scenario in measured]))
    print(f"\n{calls} calls a row. {harness.machine()}\n")
    return {
        f"{ADMITTED_SHARE:.0%} admitted": admitted >= ADMITTED_SHARE * total,
        "The rest explained": admitted + sum(each["count"] for each in diagnostics) == total,
        "The same tool list": narrow_tools == wide_tools,
        **{
            f"{each.name} adds under {ADDED_MS} ms": statistics.median(each.added_ms) < ADDED_MS
            for each in measured
            if each.has_target
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wide", description=__doc__)
    parser.add_argument("description", type=Path, help="api.github.com.json of @octokit/openapi")
    parser.add_argument("--calls", type=int, default=60, help="of each kind")
    options = parser.parse_args()
    if options.calls < 2:
        parser.error("--calls must be at least 2")
    description = recall.read_description(options.description)
    if "/repos/{owner}/{repo}/issues" not in description.get("paths", {}):
        parser.error(f"{options.description} is not GitHub's description")

    targets = measure(description, options.calls)
    for target, is_met in targets.items():
        print(f"{target}: {'yes' if is_met else 'NO'}")
    raise SystemExit(not all(targets.values()))


if __name__ == "__main__":
    main()
