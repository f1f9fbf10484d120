"""No real query scans a table that grows. benchmarks/scale.py does this with a million rows."""

import pytest

from benchmarks import scale

ROWS = 30_000


@pytest.fixture(scope="module")
def probe(backend, sandbox):
    with scale.probe(backend, sandbox, ROWS, LISTED_ROWS=60, SEARCHED_ROWS=80) as probe:
        yield probe


def test_no_call_sweep_or_page_scans_a_table(probe):
    scans = [f"{name}: {scan}" for name in probe("names") for scan in probe("scans", name)]

    assert not scans, "\n\n".join(scans)


@pytest.mark.parametrize("condition", ["", "owner = '{owner}' AND"], ids=["table", "one owner"])
def test_a_scan_would_be_noticed(probe, condition):
    assert probe("scan_of_calls", f"{condition} path = '/nowhere'")
