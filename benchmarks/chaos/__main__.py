"""Write in five ways while the web server, worker and scheduler are killed, then judge it all.

It exits with 1 on any fault in `judge.Fault`.
"""

import argparse
import math
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from tempfile import NamedTemporaryFile

from benchmarks import harness
from benchmarks.chaos.client import PATIENCE, PROXY_TIMEOUT
from benchmarks.chaos.judge import Fault, Verdict
from benchmarks.chaos.lanes import ApprovedLane, BudgetedLane, Lane, UploadLane
from benchmarks.chaos.plan import ROUND, Kill, Kind, Write, plan_kills, plan_writes
from benchmarks.chaos.triggered import TriggeredLane
from benchmarks.comparison import Json
from tests.support.stack import ROLES, Stack

CLIENTS = 32
WRITES_PER_KILL = 400
# Past this, the busiest service's journal would forget requests.
MOST_WRITES = 30_000
SETTLING_PAUSE = 2

LANES = {
    Kind.PLAIN: Lane,
    Kind.APPROVED: ApprovedLane,
    Kind.UPLOAD: UploadLane,
    Kind.BUDGETED: BudgetedLane,
    Kind.TRIGGERED: TriggeredLane,
}
Lanes = dict[tuple[Kind, bool], Lane]


@dataclass(frozen=True)
class Result:
    rows: list[Json]
    summary: str
    is_clean: bool


def write_under_fire(stack: Stack, lanes: Lanes, writes: list[Write], kills: list[Kill]) -> None:
    clients = ThreadPoolExecutor(CLIENTS)
    try:
        sent = [clients.submit(lanes[each.kind, each.has_read_back].send, each) for each in writes]
        for kill in kills:
            # When this one has ended, the clients have about reached the kill's moment.
            sent[max(kill.after_writes - CLIENTS, 0)].result()
            # A process that has only just come back has no work in hand yet.
            stack.pid(kill.role)
            time.sleep(kill.delay)
            stack.kill(kill.role)
        for each in sent:
            each.result()
    finally:
        clients.shutdown(cancel_futures=True)
    stack.wait_ready()


def settle(lane: Lane) -> Verdict:
    """Judge the lane once its work has ended, or has stopped getting less."""
    fewest, since = math.inf, time.monotonic()
    while (left := lane.settle()) and (left < fewest or time.monotonic() - since < PATIENCE):
        if left < fewest:
            fewest, since = left, time.monotonic()
        time.sleep(SETTLING_PAUSE)
    return lane.verdict()


def run(backend: str, write_count: int, kill_count: int, seed: int) -> Result:
    rng = random.Random(seed)
    writes, kills = plan_writes(rng, write_count), plan_kills(rng, kill_count, write_count)
    shares: defaultdict[tuple[Kind, bool], list[Write]] = defaultdict(list)
    for write in writes:
        shares[write.kind, write.has_read_back].append(write)

    started = time.monotonic()
    with (
        harness.gateway(backend, AEVATAR_PROXY_TIMEOUT=str(PROXY_TIMEOUT)) as (stack, sandbox),
        ExitStack() as cleanup,
    ):
        lanes = {
            (kind, has_read_back): cleanup.enter_context(
                closing(LANES[kind](sandbox, stack.url, share, rng))
            )
            for (kind, has_read_back), share in shares.items()
        }
        write_under_fire(stack, lanes, writes, kills)
        written = time.monotonic()
        with ThreadPoolExecutor(len(lanes)) as pool:
            verdicts = dict(zip(lanes, pool.map(settle, lanes.values()), strict=True))
        if not (is_clean := all(verdict.is_clean for verdict in verdicts.values())):
            explain(stack, lanes, verdicts)

    label, killed = harness.BACKENDS[backend], Counter(kill.role for kill in kills)
    rows = [
        {"Backend": label, "Kind": kind, "Writes": sum(each.kind is kind for each in writes)}
        | counts([verdicts[kind, False], verdicts[kind, True]])
        for kind in Kind
    ]
    summary = (
        f"{label}. Kills: {', '.join(f'{role} {killed[role]}' for role in ROLES)}. "
        f"Clients resent {sum(len(lane.resent) for lane in lanes.values()):,} requests. It took "
        f"{written - started:.0f} s to write, and {time.monotonic() - written:.0f} s to judge."
    )
    return Result(rows, summary, is_clean)


def counts(verdicts: list[Verdict]) -> Json:
    def total(classes: Iterable[set[str]]) -> int:
        return sum(map(len, classes))

    faults = {fault: total(each.faults[fault] for each in verdicts) for fault in Fault}
    named = [f"{fault}: {count}" for fault, count in faults.items() if count]
    return {
        "Reached the service": total(each.arrived for each in verdicts),
        "Denied": total(each.denied for each in verdicts),
        "Settled by read-back": total(each.settled_by_read_back for each in verdicts),
        "Left to a person": total(each.uncertain for each in verdicts),
        "Faults": ", ".join(named) or "none",
    }


def explain(stack: Stack, lanes: Lanes, verdicts: dict[tuple[Kind, bool], Verdict]) -> None:
    for (kind, has_read_back), verdict in verdicts.items():
        receipts = lanes[kind, has_read_back].receipts
        lane = f"{kind}, {'with' if has_read_back else 'without'} read-back"
        for fault, titles in verdict.faults.items():
            for title in sorted(titles):
                print(f"{fault}: {lane}: {title}: {receipts.get(title, '')}", file=sys.stderr)
    with NamedTemporaryFile("w", prefix="aevatar-chaos-", suffix=".log", delete=False) as log:
        log.write(stack.logs())
    print(f"The gateway's log is in {log.name}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--backend", choices=harness.BACKENDS, help="default: both")
    parser.add_argument("--writes", type=int, default=20_000, help="on each backend")
    parser.add_argument("--kills", type=int, help=f"default: one in {WRITES_PER_KILL} writes")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not ROUND <= options.writes <= MOST_WRITES:
        parser.error(f"--writes must be from {ROUND} to {MOST_WRITES}")
    kills = options.kills
    if kills is None:
        kills = max(options.writes // WRITES_PER_KILL, len(ROLES))
    if not 0 <= kills < options.writes:
        parser.error("--kills must be from 0, and fewer than the writes")
    backends = [options.backend] if options.backend else list(harness.BACKENDS)
    harness.require(backends)

    results = []
    for backend in backends:
        results.append(result := run(backend, options.writes, kills, options.seed))
        print(harness.markdown_table(result.rows), result.summary, sep="\n\n", end="\n\n")
        sys.stdout.flush()
    print(f"{options.writes:,} writes on each backend, seed {options.seed}. {harness.machine()}")
    return 0 if all(result.is_clean for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
