"""Pure workflow steps per second beside DBOS Transact, and how a foreach's cost grows."""

import argparse
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

import psycopg

from benchmarks import harness
from tests.support.client import Api
from tests.support.stack import Stack
from tests.support.studio import Member, Studio, ok, step, workflow

SEQUENCE = 200
SIZES = (100, 1000)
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


def measure(backend: str, rounds: int, python: str) -> tuple[dict[str, object], dict[str, Any]]:
    with (
        harness.gateway(backend) as (stack, sandbox),
        Api(sandbox.token(sandbox.user(), ttl=9000), stack.url) as api,
    ):
        studio = Studio(api)
        counting = (step(f"s{n}", "assign", value="${add(input, 1)}") for n in range(SEQUENCE))
        sequence = studio.bind(workflow(*counting))
        each = studio.bind(
            workflow(step("each", "foreach", sub_step_type="transform", sub_param_op="uppercase"))
        )
        timed_run(sequence, "0")
        rates = [
            (SEQUENCE / timed_run(sequence, "0")[0], SEQUENCE / dbos_seconds(python, stack))
            for _ in range(rounds)
        ]
        prompts = [json.dumps([f"item {n:04}" for n in range(size)]) for size in SIZES]
        runs = [[timed_run(each, prompt) for prompt in prompts] for _ in range(rounds)]
        small, large = (stored_bytes(stack, run_id) for _, run_id in runs[0])
    ratios = [ours / theirs for ours, theirs in rates]
    quick, slow = (median(pair[index][0] for pair in runs) for index in (0, 1))
    speed: dict[str, object] = {
        "Backend": harness.BACKENDS[backend],
        "Our steps/s": round(median(ours for ours, _ in rates)),
        "DBOS steps/s": round(median(theirs for _, theirs in rates)),
        "Ours / DBOS": f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
    }
    growth = {
        "Backend": harness.BACKENDS[backend],
        "100 items": f"{quick:.2f} s, {small // 1000} kB",
        "1,000 items": f"{slow:.2f} s, {large // 1000} kB",
        "Time ratio": round(slow / quick, 1),
        "Bytes ratio": round(large / small, 1),
    }
    return speed, growth


def main() -> bool:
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
    speeds, growths = zip(
        *(measure(backend, options.rounds, options.python) for backend in backends), strict=True
    )
    print(*map(harness.markdown_table, (speeds, growths)), sep="\n\n", end="\n\n")
    print(f"DBOS Transact {peer}. {harness.machine()}")
    return any(max(row["Time ratio"], row["Bytes ratio"]) > MOST_GROWTH for row in growths)


if __name__ == "__main__":
    sys.exit(main())
