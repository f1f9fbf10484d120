from datetime import timedelta

import pytest

from console import limits
from tests.support.pages import browse, site, site_server, visit  # noqa: F401
from tests.support.waiting import PATIENCE


@pytest.fixture(autouse=True)
def patient_pages(monkeypatch):
    """A busy machine must not look like a slow NyxID."""
    monkeypatch.setattr(limits, "NYXID_PATIENCE", timedelta(seconds=PATIENCE))


@pytest.fixture
def ask(agent, person, tracker):
    """Makes a write that waits for the owner, and returns its receipt."""
    person.add_rule("ask", methods=["POST"])

    def write(title="Fix the build", service=tracker, **arguments):
        receipt = agent.write(service, title, wait=0, **arguments).json()
        assert receipt.get("status") == "approval_required", receipt
        return receipt

    return write


@pytest.fixture
def lose_answer(agent, tracker):
    """Makes a write that lands but is never answered, and returns its receipt."""

    def write(title="Ship it"):
        tracker.fault("POST", drop="after")
        return agent.until(agent.write(tracker, title).json(), "uncertain")

    return write
