"""Runs a test marked `past_limit` or `capped` with little memory and processor time to spare.

The caps hold for this process, which serves the `api` fixture's requests and runs its worker.
"""

import resource
import signal
from contextlib import contextmanager

import psutil
import pytest

SPARE_MEMORY = 512 * 2**20
# Of processor time, so that a busy machine does not reach it. It turns a stall into a failure.
SECONDS = 30


def pytest_configure(config):
    config.addinivalue_line("markers", "capped: runs with little memory and processor time")
    config.addinivalue_line("markers", "past_limit(*names): is capped, and goes past these limits")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not (item.get_closest_marker("past_limit") or item.get_closest_marker("capped")):
        return (yield)
    assert "stack" not in item.fixturenames, "The caps do not reach a stack's processes."
    with memory_capped(), time_capped():
        return (yield)


@contextmanager
def memory_capped(spare=SPARE_MEMORY):
    # Only Linux reports this figure, and only Linux enforces the cap.
    if not psutil.LINUX:
        yield
        return
    before = resource.getrlimit(resource.RLIMIT_DATA)
    in_use = psutil.Process().memory_info().data
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + spare, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@contextmanager
def time_capped(seconds=SECONDS):
    def stalled(*signal_and_frame):
        pytest.fail(f"Still busy after {seconds} s of processor time.")

    before = signal.signal(signal.SIGVTALRM, stalled)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
