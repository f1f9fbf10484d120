import threading

import pytest
from django.db import connection

from approvals.models import Contact, Delivery
from tests.support.studio import Studio, ok
from tests.support.waiting import wait_until
from workflows.models import Notice
from workflows.notices import sweep_notices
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
def mail(settings, mailoutbox, db):
    """Gives the subjects of the notices that a user is sent, once the sweep has sent all."""
    settings.APPROVAL_EMAILS = True

    def subjects_for(user):
        Contact.objects.update_or_create(subject=user.id, defaults={"email": user.email})
        wait_until(lambda: sweep_notices() or not Notice.objects.filter(person=user.id).exists())
        wait_until(lambda: not Delivery.objects.filter(recipient=user.id).exists())
        return [each.subject for each in mailoutbox if each.to == [user.email]]

    return subjects_for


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
