"""Pure workflow steps per second beside DBOS Transact, and what a foreach's items cost."""

import argparse
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

import psycopg

from benchmarks import harness
from benchmarks.overhead import Account
from benchmarks.processes import cpu_seconds, family
from benchmarks.targets import Target, at_least, at_most, report
from nyxid_sandbox.providers.tracker import OPERATIONS
from tests.support.sandbox import Service
from tests.support.stack import Stack
from tests.support.studio import Member, Studio, ok, step, workflow, write_each

SEQUENCE = 200
SIZES = (100, 1000)
READS = WRITES = 200
LEAST_OVER_DBOS = 2
MOST_ITEM_OVER_READ = 0.1
MOST_WRITE_CPU_MS = 20
MOST_GROWTH = 12
_PRINT_VERSION = "from importlib.metadata import version; print(version('dbos'))"
_STORED = {
    "workflows_steprun": "replace(CAST(run_id AS text), '-', '') = '{hex}'",
    "connected_services_vaultentry": "name LIKE 'run:{id}:%'",
}


def timed_run(member: Member, prompt: str) -> tuple[float, str]:
    """Seconds from the run's start to its end, as the gateway recorded them, and its id."""
    context, last = member.stream(prompt)
    if "runFinished" not in last:
        raise SystemExit(f"The run ended with {last}")
    run_id = context["custom"]["payload"]["runId"]
    summary = ok(member.api.get(f"/api/workflow/observatory/runs/{run_id}"))["summary"]
    began, ended = (
        datetime.fromisoformat(summary[at]) for at in ("startedAtUtc", "completedAtUtc")
    )
    return (ended - began).total_seconds(), run_id


def database_url(stack: Stack) -> str:
    return stack.env.get("DATABASE_URL") or f"sqlite:///{next(stack.data_dir.glob('*.sqlite3'))}"


def stored_bytes(stack: Stack, run_id: str) -> int:
    """Of every value in the run's step rows and vault entries, written as text."""
    url, total = database_url(stack), 0
    database: Any = (
        sqlite3.connect(url.removeprefix("sqlite:///"))
        if stack.backend == "sqlite"
        else psycopg.connect(url)
    )
    with closing(database):
        for table, condition in _STORED.items():
            where = condition.format(id=run_id, hex=run_id.replace("-", ""))
            rows = database.execute(f"SELECT * FROM {table} WHERE {where}")
            total += sum(len(str(value)) for row in rows for value in row)
    return total


def run_peer(python: str, *arguments: object) -> str:
    command = [python, "-I", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1]


def dbos_seconds(python: str, stack: Stack) -> float:
    url = database_url(stack).replace("postgres://", "postgresql://")
    return float(run_peer(python, Path(__file__).with_name("steps_in_dbos.py"), url, SEQUENCE))


def read_seconds(account: Account) -> float:
    def timed() -> float:
        started = time.perf_counter()
        account.delegated_read().raise_for_status()
        return time.perf_counter() - started

    return median(timed() for _ in range(READS))


def cpu_of_a_write(stack: Stack, member: Member, tracker: Service) -> float:
    """Milliseconds in all the gateway's processes, while a client follows the run's stream."""
    processes, titles = family(stack.process.pid), [str(uuid4()) for _ in range(WRITES)]
    before = cpu_seconds(processes)
    *_, last = member.stream(json.dumps(titles))
    seconds = cpu_seconds(processes) - before
    if "runFinished" not in last or set(titles) - {each["title"] for each in tracker.records()}:
        raise SystemExit(f"Not every write arrived. The run ended with {last}")
    return seconds / WRITES * 1000


def measure(backend: str, rounds: int, python: str) -> tuple[dict[str, object], list[Target]]:
    with harness.gateway(backend) as (stack, sandbox), ExitStack() as clients:
        account = Account(stack, sandbox, clients, len(OPERATIONS))
        studio = Studio(account.person)
        counting = (step(f"s{n}", "assign", value="${add(input, 1)}") for n in range(SEQUENCE))
        sequence = studio.bind(workflow(*counting))
        each = studio.bind(
            workflow(step("each", "foreach", sub_step_type="transform", sub_param_op="uppercase"))
        )
        writing = studio.bind(workflow(write_each("file", account.tracker)), unattended=True)
        timed_run(sequence, "0")
        rates = [
            (SEQUENCE / timed_run(sequence, "0")[0], SEQUENCE / dbos_seconds(python, stack))
            for _ in range(rounds)
        ]
        prompts = [json.dumps([f"item {n:04}" for n in range(size)]) for size in SIZES]
        runs, reads = [], []
        for _ in range(rounds):
            runs.append([timed_run(each, prompt) for prompt in prompts])
            reads.append(read_seconds(account))
        small, large = (stored_bytes(stack, run_id) for _, run_id in runs[0])
        write_ms = median(cpu_of_a_write(stack, writing, account.tracker) for _ in range(rounds))
    quick, slow = (median(pair[index][0] for pair in runs) for index in (0, 1))
    database = harness.database_name(backend)
    figures: dict[str, object] = {
        "Database": database,
        "Our steps/s": round(median(ours for ours, _ in rates)),
        "DBOS steps/s": round(median(theirs for _, theirs in rates)),
        "100 items": f"{quick * 1000:.0f} ms, {small // 1000} kB",
        "1,000 items": f"{slow * 1000:.0f} ms, {large // 1000} kB",
        "A read": f"{median(reads) * 1000:.1f} ms",
    }
    over_dbos = median(ours / theirs for ours, theirs in rates)
    item_over_read = slow / SIZES[1] / median(reads)
    return figures, [
        at_least(f"{database}: steps a second, over DBOS's", over_dbos, LEAST_OVER_DBOS),
        at_most(f"{database}: an item of 1,000, over a read", item_over_read, MOST_ITEM_OVER_READ),
        at_most(f"{database}: CPU for a write in a foreach, ms", write_ms, MOST_WRITE_CPU_MS),
        at_most(f"{database}: ten times the items, time", slow / quick, MOST_GROWTH),
        at_most(f"{database}: ten times the items, bytes", large / small, MOST_GROWTH),
    ]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.steps", description=__doc__)
    # DBOS and Celery pin different versions of dateutil.
    parser.add_argument("python", metavar="PYTHON", help="of an environment that has dbos")
    parser.add_argument("--backend", choices=harness.BACKENDS, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    backends = options.backend or list(harness.BACKENDS)
    harness.require(backends)
    try:
        peer = run_peer(options.python, "-c", _PRINT_VERSION)
    except (OSError, subprocess.CalledProcessError):
        parser.error(f"{options.python} is no Python that has dbos")
    figures, found = zip(
        *(measure(backend, options.rounds, options.python) for backend in backends), strict=True
    )
    print(harness.markdown_table(figures), end="\n\n")
    print(f"DBOS Transact {peer}. {harness.machine()}")
    return report([target for some in found for target in some])


if __name__ == "__main__":
    sys.exit(main())
