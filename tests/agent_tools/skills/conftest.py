import pytest

from tests.support.skills import Ornn, recommend


@pytest.fixture
def ornn(sandbox, owner):
    return Ornn(sandbox, owner)


@pytest.fixture
def agent(api, sandbox, owner, tracker, ornn):
    return api(sandbox.key(owner, services=[tracker, ornn.service]))


@pytest.fixture
def guide(ornn, tracker):
    """Version 1.0, pinned on the tracker, with a resource."""
    return recommend(tracker, ornn.publish(files={"references/labels.md": "Use `bug`.\n"}))
