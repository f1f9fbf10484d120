"""A whole write request's time, beside a read's through the same client."""

import time
from dataclasses import dataclass, field
from statistics import median
from uuid import uuid4

import httpx

from benchmarks.peer.contenders import Gateway
from benchmarks.peer.load import HEADERS, ToolCall, WrongAnswers
from benchmarks.peer.rounds import Series

CALLS_PER_ROUND = 100


@dataclass
class Timings:
    read_ms: Series = field(default_factory=Series)
    write_ms: Series = field(default_factory=Series)


def measure(gateway: Gateway, rounds: int) -> Timings:
    timings = Timings()
    with httpx.Client(headers=HEADERS, trust_env=False, timeout=30) as client:
        for _ in range(rounds):
            reads = [gateway.read] * CALLS_PER_ROUND
            writes = [gateway.write(str(uuid4())) for _ in range(CALLS_PER_ROUND)]
            for series, calls in ((timings.read_ms, reads), (timings.write_ms, writes)):
                series.append(median(_milliseconds(client, call) for call in calls))
    return timings


def _milliseconds(client: httpx.Client, call: ToolCall) -> float:
    identity = {"Authorization": f"Bearer {call.token}"}
    request = client.build_request("POST", call.url, json=call.message, headers=identity)
    started = time.perf_counter()
    answer = client.send(request)
    seconds = time.perf_counter() - started
    if call.expected not in answer.text:
        raise WrongAnswers(f"{call.name}: {answer.status_code} {answer.text}")
    return seconds * 1000
