import pytest


@pytest.fixture
def asked(agent, person, tracker):
    """A write that waits for its owner."""
    person.add_rule("ask", methods=["POST"])
    receipt = agent.write(tracker).json()
    assert receipt["status"] == "approval_required"
    return receipt


@pytest.fixture
def organisation(sandbox, owner):
    """The owner is its admin."""
    return sandbox.organisation({owner: "admin"})


@pytest.fixture
def shared(sandbox, organisation):
    return sandbox.service(organisation, "echo")
