"""A write's time on PostgreSQL and Redis, beside a read's through the same client."""

import time
from dataclasses import dataclass, field
from statistics import median
from uuid import uuid4

import httpx
import psycopg

from benchmarks.peer.contenders import Gateway
from benchmarks.peer.load import HEADERS, ToolCall, WrongAnswers
from benchmarks.peer.rounds import Series

CALLS_PER_ROUND = 100
_ACCEPTED = "SELECT id::text, queued_at FROM connected_services_call WHERE id = ANY(%s::uuid[])"


@dataclass
class Timings:
    read_ms: Series = field(default_factory=Series)
    accepted_to_receipt_ms: Series = field(default_factory=Series)
    whole_write_ms: Series = field(default_factory=Series)


@dataclass(frozen=True)
class Timed:
    call_id: str
    sent_at: float
    answered_at: float

    @property
    def seconds(self) -> float:
        return self.answered_at - self.sent_at


def measure(gateway: Gateway, rounds: int) -> Timings:
    timings = Timings()
    with httpx.Client(headers=HEADERS, trust_env=False, timeout=30) as client:
        for _ in range(rounds):
            reads = [_timed(client, gateway.read) for _ in range(CALLS_PER_ROUND)]
            writes = [_timed(client, gateway.write(str(uuid4()))) for _ in range(CALLS_PER_ROUND)]
            with psycopg.connect(gateway.database_url) as database:
                accepted = dict(database.execute(_ACCEPTED, [[each.call_id for each in writes]]))
            waits = (each.answered_at - accepted[each.call_id].timestamp() for each in writes)
            timings.read_ms.append(median(each.seconds for each in reads) * 1000)
            timings.accepted_to_receipt_ms.append(median(waits) * 1000)
            timings.whole_write_ms.append(median(each.seconds for each in writes) * 1000)
    return timings


def _timed(client: httpx.Client, call: ToolCall) -> Timed:
    identity = {"Authorization": f"Bearer {call.token}"}
    request = client.build_request("POST", call.url, json=call.message, headers=identity)
    sent_at = time.time()
    answer = client.send(request)
    answered_at = time.time()
    if call.expected not in answer.text:
        raise WrongAnswers(f"{call.name}: {answer.status_code} {answer.text}")
    return Timed(answer.json()["result"]["structuredContent"]["call_id"], sent_at, answered_at)
