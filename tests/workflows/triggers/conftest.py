import pytest

from tests.support.studio import assign, workflow, write
from tests.support.triggers import trigger


@pytest.fixture
def echoing(studio):
    """A bound workflow whose output is its input."""
    return studio.bind(workflow(assign("say", "${input}")))


@pytest.fixture
def filing(studio, tracker):
    """A trigger whose runs each file an issue, with the delivery's id as its title."""
    text = workflow(write("file", tracker, "${trigger.delivery_id}"))
    return trigger(studio.bind(text, unattended=True), confirmedCallSiteIds=["triage/file"])
