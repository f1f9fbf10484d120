import pytest

from benchmarks.peer.rounds import Result, Series
from benchmarks.peer.verdict import Verdict

PEER = Result("Peer", p50_ms=Series([9, 10, 50]), per_second=Series([20, 100, 110]))


@pytest.mark.parametrize(
    ("p50_ms", "per_second", "is_met"), [(4, 300, True), (4.1, 900, False), (1, 299, False)]
)
def test_both_medians_must_meet_their_targets(p50_ms, per_second, is_met):
    ours = Result("Ours", p50_ms=Series([0, p50_ms, 99]), per_second=Series([0, per_second, 9999]))

    verdict = Verdict(ours, PEER)

    assert verdict.is_met is is_met
    assert str(verdict).endswith("met" if is_met else "missed")
