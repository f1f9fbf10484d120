import pytest

from benchmarks.peer import verdict
from benchmarks.peer.rounds import Result, Series
from benchmarks.peer.writes import Timings
from benchmarks.targets import report

PEER = Result("Peer", p50_ms=Series([9, 10, 50]), per_second=Series([20, 100, 110]))


@pytest.mark.parametrize(
    ("backend", "p50_ms", "per_second", "write_ms", "is_met"),
    [
        ("sqlite", 4, 400, 25, True),
        ("sqlite", 4.1, 900, 10, False),
        ("sqlite", 1, 399, 10, False),
        ("sqlite", 1, 900, 26, False),
        ("postgresql", 4, 300, 25, True),
        ("postgresql", 1, 299, 10, False),
    ],
)
def test_every_median_must_meet_its_target(backend, p50_ms, per_second, write_ms, is_met, capsys):
    ours = Result("Ours", p50_ms=Series([0, p50_ms, 99]), per_second=Series([0, per_second, 9999]))
    timings = Timings(Series([10, 10, 10]), Series([1, write_ms, 99]))

    status = report(verdict.targets(backend, ours, PEER, timings))

    assert (status, capsys.readouterr().out.count("missed")) == ((0, 0) if is_met else (1, 1))
