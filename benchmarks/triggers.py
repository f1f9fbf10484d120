"""A burst of webhook deliveries: how soon each is acknowledged, and whether each runs once.

python -m benchmarks.triggers [--deliveries 1000] [--senders 16] [--backend sqlite]

It exits with 1 if a delivery was refused, lost or run twice, or the p99 misses its target.
"""

import argparse
import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from benchmarks import harness
from tests.support.client import Api
from tests.support.studio import Studio, titles, workflow, write
from tests.support.triggers import OPENED, Hook, trigger

TARGET_P99_MS = 250
# About the size of GitHub's `issues` event.
BODY_BYTES = 12_000
# Seconds without any progress after which the rest counts as lost.
STALLED = 120


def send_burst(hook: Hook, url: str, ids: list[str], senders: int) -> list[tuple[int, float]]:
    """Return each delivery's status and milliseconds. Each opens a connection, as GitHub's do."""
    filler = "x" * BODY_BYTES
    signed = [hook.signed({"action": "opened", "id": id, "text": filler}, id) for id in ids]

    def send_all(share: list[tuple[bytes, dict[str, str]]]) -> list[tuple[int, float]]:
        results = []
        with Api(url=url) as sender:
            sender.headers["Connection"] = "close"
            for body, headers in share:
                started = time.perf_counter()
                status = sender.post(hook.address, content=body, headers=headers).status_code
                results.append((status, (time.perf_counter() - started) * 1000))
        return results

    with ThreadPoolExecutor(senders) as pool:
        shares = pool.map(send_all, (signed[first::senders] for first in range(senders)))
        return [result for share in shares for result in share]


def wait_until_drained(hook: Hook) -> None:
    fewest, since = math.inf, time.monotonic()
    while time.monotonic() - since < STALLED:
        state = hook.get()
        if not (left := state["waitingDeliveries"] + state["runsUnderWay"]):
            return
        if left < fewest:
            fewest, since = left, time.monotonic()
        time.sleep(0.5)


def percentile(ordered: list[float], share: float) -> float:
    return ordered[math.ceil(share * len(ordered)) - 1]


def measure(backend: str, deliveries: int, senders: int) -> tuple[dict[str, object], bool]:
    """Return the table's row, and whether the burst met its targets."""
    ids = [f"delivery-{number}" for number in range(deliveries)]
    with harness.gateway(backend) as (stack, sandbox):
        owner = sandbox.user()
        # It ignores idempotency keys, so a repeat would show.
        tracker = sandbox.service(owner, catalog_slug="plain-tracker")
        with Api(sandbox.token(owner), stack.url) as person:
            text = workflow(write("file", tracker, "${trigger.delivery_id}"))
            member = Studio(person).bind(text, unattended=True)
            hook = trigger(member, when=OPENED, confirmedCallSiteIds=["triage/file"])
            started = time.monotonic()
            answers = send_burst(hook, stack.url, ids, senders)
            sent_in = time.monotonic() - started
            wait_until_drained(hook)
            done_in, written = time.monotonic() - started, Counter(titles(tracker))
    times = sorted(milliseconds for _, milliseconds in answers)
    faults = {
        "Refused": sum(status != HTTPStatus.ACCEPTED for status, _ in answers),
        "Lost": sum(not written[id] for id in ids),
        "Repeated": sum(count > 1 for count in written.values()),
    }
    row: dict[str, object] = {
        "Storage": harness.BACKENDS[backend],
        "Deliveries": deliveries,
        "Senders": senders,
        **faults,
        "p50, ms": round(percentile(times, 0.5)),
        "p99, ms": round(percentile(times, 0.99)),
        "Slowest, ms": round(times[-1]),
        "Burst, s": round(sent_in, 1),
        "Last write, s": round(done_in, 1),
    }
    return row, not any(faults.values()) and percentile(times, 0.99) < TARGET_P99_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--deliveries", type=int, default=1000)
    parser.add_argument("--senders", type=int, default=16, help="requests at once")
    parser.add_argument("--backend", choices=harness.BACKENDS, action="append")
    options = parser.parse_args()
    backends = options.backend or list(harness.BACKENDS)
    harness.require(backends)
    results = [measure(each, options.deliveries, options.senders) for each in backends]
    print(harness.markdown_table([row for row, _ in results]), harness.machine(), sep="\n\n")
    raise SystemExit(0 if all(is_met for _, is_met in results) else 1)


if __name__ == "__main__":
    main()
