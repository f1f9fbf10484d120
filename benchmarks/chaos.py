"""Write through the gateway while its web server and worker are killed, then audit the receipts."""

import argparse
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

import httpx

from benchmarks import harness
from benchmarks.comparison import Comparison, Json, compare
from nyxid_sandbox.journal import MAX_ENTRIES
from tests.support.client import Api, has_ended
from tests.support.sandbox import Sandbox, Service
from tests.support.stack import Stack
from tests.support.waiting import wait_until

CLIENTS = 8
WRITES_PER_KILL = 50

# Seconds
PROXY_TIMEOUT = 5
LONGEST_PROVIDER_PAUSE = 0.15
LONGEST_KILL_DELAY = 0.3
CLIENT_WAIT = 5
RESEND_PAUSE = 0.2
# Enough to notice a lost worker twice: once sending, once reading back.
PATIENCE = 2 * (PROXY_TIMEOUT + 45)


@dataclass(frozen=True)
class Kill:
    after_writes: int
    role: str
    delay: float


class Agent:
    """Sends writes, and keeps every receipt that it is given."""

    def __init__(self, api: Api, tracker: Service) -> None:
        self.api, self.tracker = api, tracker
        self.receipts: dict[str, list[Json]] = {}
        self.resent: set[str] = set()

    def write(self, title: str) -> None:
        """Resend under the same key until the gateway answers."""
        seen = self.receipts[title] = []
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                response = self.api.write(
                    self.tracker, title, idempotency_key=title, wait=CLIENT_WAIT
                )
            except httpx.TransportError:
                self.resent.add(title)
                time.sleep(RESEND_PAUSE)
                continue
            if response.is_success:
                seen.append(response.json())
            else:
                print(f"{title}: {response.status_code} {response.text}", file=sys.stderr)
            return

    def follow_to_the_end(self) -> None:
        """Calls that had ended are read again too: a kill must not have undone their receipts."""
        following = [seen for seen in self.receipts.values() if seen]
        deadline = time.monotonic() + PATIENCE
        while following and time.monotonic() < deadline:
            for seen in following:
                response = self.api.get(f"/api/calls/{seen[-1]['call_id']}")
                if response.status_code == 404:
                    seen.clear()
                else:
                    seen.append(response.raise_for_status().json())
            following = [seen for seen in following if seen and not has_ended(seen[-1])]
            time.sleep(1)


def plan_kills(rng: random.Random, writes: int) -> list[Kill]:
    moments = sorted(rng.sample(range(1, writes), writes // WRITES_PER_KILL))
    return [
        Kill(moment, rng.choice(("web", "worker")), rng.uniform(0, LONGEST_KILL_DELAY))
        for moment in moments
    ]


def slow_tracker(
    sandbox: Sandbox, rng: random.Random, writes: int, read_back: bool
) -> tuple[Service, str]:
    """A tracker that pauses before and after it acts, and a key to it."""
    owner = sandbox.user()
    # The shipped read-back profile is for this catalog slug, and relies on keys being honoured.
    catalog_slug = "demo-tracker" if read_back else "plain-tracker"
    tracker = sandbox.service(owner, catalog_slug=catalog_slug, honours_idempotency_key=read_back)
    for _ in range(writes):
        before, after = (rng.uniform(0, LONGEST_PROVIDER_PAUSE) for _ in range(2))
        tracker.fault("POST", delay_before=before, delay_after=after)
    tracker.fault("GET", times=None, delay_after=LONGEST_PROVIDER_PAUSE)
    return tracker, sandbox.key(owner, services=[tracker])


def write_under_fire(stack: Stack, agent: Agent, writes: int, kills: list[Kill]) -> None:
    clients = ThreadPoolExecutor(CLIENTS)
    try:
        sent = clients.map(agent.write, (f"write-{number}" for number in range(writes)))
        for kill in kills:
            wait_until(lambda kill=kill: len(agent.receipts) >= kill.after_writes, 10 * PATIENCE)
            # A process that has only just come back has no work in hand yet.
            stack.pid(kill.role)
            time.sleep(kill.delay)
            stack.kill(kill.role)
        list(sent)
    finally:
        clients.shutdown(cancel_futures=True)
    stack.wait_ready()


def run(backend: str, read_back: bool, writes: int, seed: int) -> tuple[Comparison, Json]:
    rng = random.Random(seed)
    kills = plan_kills(rng, writes)
    with harness.gateway(backend, AEVATAR_PROXY_TIMEOUT=str(PROXY_TIMEOUT)) as (stack, sandbox):
        tracker, key = slow_tracker(sandbox, rng, writes, read_back)
        with Api(key, stack.url) as api:
            agent = Agent(api, tracker)
            write_under_fire(stack, agent, writes, kills)
            agent.follow_to_the_end()
        found = compare(agent.receipts, tracker.records(), tracker.requests())
        if not found.is_clean:
            explain(found, agent, stack)

    killed = Counter(kill.role for kill in kills)
    return found, {
        "Backend": harness.BACKENDS[backend],
        "Read-back": "yes" if read_back else "no",
        "Kills: web, worker": f"{killed['web']}, {killed['worker']}",
        "Resent by clients": len(agent.resent),
        "Duplicates": len(found.duplicates),
        "Lost": len(found.lost),
        "Wrong receipts": len(found.wrong),
        "Settled by read-back": len(found.settled_by_read_back),
        "Left uncertain": f"{len(found.uncertain) / writes:.1%}",
        "Uncertain, but stored": f"{len(found.uncertain_but_stored)} of {len(found.uncertain)}",
    }


def explain(found: Comparison, agent: Agent, stack: Stack) -> None:
    print(stack.logs(), file=sys.stderr)
    for fault in ("duplicates", "lost", "wrong"):
        for title in sorted(getattr(found, fault)):
            print(f"{fault}: {title}: {agent.receipts.get(title, [])[-1:]}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--backend", choices=harness.BACKENDS, help="default: both")
    parser.add_argument("--read-back", action=argparse.BooleanOptionalAction, help="default: both")
    parser.add_argument("--writes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    # Past this, the sandbox's journal would forget requests, and with them duplicates.
    if not WRITES_PER_KILL <= options.writes <= MAX_ENTRIES // 2:
        parser.error(f"--writes must be from {WRITES_PER_KILL} to {MAX_ENTRIES // 2}")
    backends = [options.backend] if options.backend else list(harness.BACKENDS)
    read_backs = [False, True] if options.read_back is None else [options.read_back]
    harness.require(backends)

    runs = [run(*each, options.writes, options.seed) for each in product(backends, read_backs)]
    print(harness.markdown_table([row for _, row in runs]))
    print(f"\n{options.writes:,} writes a row, seed {options.seed}. {harness.machine()}")
    return 0 if all(found.is_clean for found, _ in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
