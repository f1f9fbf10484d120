import threading

import pytest
from django.db import connection

from tests.support.studio import Studio, ok
from workflows.runs.engine import sweep_runs


@pytest.fixture
def studio(person):
    """The owner, in their personal scope."""
    return Studio(person)


@pytest.fixture
def shared_studio(person):
    """The owner, as the admin of a new shared scope."""
    return Studio(person, ok(person.post("/api/scopes", json={"name": "Platform"}))["scope_id"])


@pytest.fixture
def colleague(api, sandbox, shared_studio):
    """Makes a person who has a role in the shared scope."""

    def join(role, user=None):
        user = user or sandbox.user("Colleague")
        ok(shared_studio.give_role(user, role))
        return shared_studio.seen_by(api(sandbox.token(user)))

    return join


@pytest.fixture
def sweeping(db):
    """Wakes runs whose delay or timeout has passed, as the scheduler would."""
    done = threading.Event()

    def sweep():
        while not done.wait(0.05):
            sweep_runs()
        connection.close()

    thread = threading.Thread(target=sweep)
    thread.start()
    yield
    done.set()
    thread.join()
