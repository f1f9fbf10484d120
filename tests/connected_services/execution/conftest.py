from functools import partial

import pytest

from tests.support.factories import ProfileFactory


@pytest.fixture
def profile(db, owner):
    """Makes a profile of the owner's."""
    return partial(ProfileFactory, owner=owner.id)


@pytest.fixture
def keyed_tracker(tracker, profile):
    """The tracker, now acting once per idempotency key, with a profile that says so."""
    tracker.update(honours_idempotency_key=True)
    profile(reads_back=True, key_parameter="request_key", honours_idempotency_key=True)
    return tracker


@pytest.fixture
def uncertain(agent, tracker):
    """A write that landed, and whose answer was lost."""
    tracker.fault("POST", drop="after")
    receipt = agent.write(tracker).json()
    assert receipt["status"] == "uncertain"
    return receipt
