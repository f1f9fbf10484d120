"""The fixed cast: an owner with a tracker and an agent, and an outsider. All are new each test."""

from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from tests.support.client import Api, as_agent
from tests.support.factories import ContactFactory


@pytest.fixture
def api(db, sandbox, worker):
    """Makes a client for a credential, served in this process unless given a stack's `url`."""
    with ExitStack() as clients:
        yield lambda credential=None, url=None: clients.enter_context(Api(credential, url))


@pytest.fixture
def owner(sandbox):
    return sandbox.user("Owner")


@pytest.fixture
def tracker(sandbox, owner):
    """No shipped profile fits it and it ignores idempotency keys, so a duplicate would show."""
    return sandbox.service(owner, "tracker", catalog_slug="plain-tracker")


@pytest.fixture
def echo(sandbox, owner):
    return sandbox.service(owner, "echo")


@pytest.fixture
def agent(api, sandbox, owner, tracker, echo):
    """A restricted key: an allow-all one would hide a confusion of ids."""
    return api(sandbox.key(owner, services=[tracker, echo]))


@pytest.fixture
def person(api, sandbox, owner):
    """The owner, with a first-party token, which the tests' settings trust."""
    return api(sandbox.token(owner))


@pytest.fixture
def outsider(api, sandbox):
    return api(sandbox.token(sandbox.user("Outsider")))


@pytest.fixture
def operator(api, sandbox, settings):
    user = sandbox.user("Operator")
    settings.OPERATORS = {user.id}
    return api(sandbox.token(user))


@pytest.fixture
def deadline_passes(db):
    """Bring a call's deadline into the past and sweep. No scheduler runs in this process."""
    from connected_services.execution.sweep import sweep_calls
    from connected_services.models import Call

    def let_pass(document):
        due = Call.objects.filter(pk=document["call_id"], due_at__isnull=False)
        assert due.update(due_at=timezone.now() - timedelta(seconds=1))
        sweep_calls()

    return let_pass


@pytest.fixture
def short_backoff(monkeypatch):
    """NyxID's 429 is waited out quickly."""
    monkeypatch.setattr("connected_services.limits.THROTTLED_PAUSE", 0.01)


@pytest.fixture
def named(api, person, tracker):
    """An agent that was made here. It reaches only the tracker."""
    return as_agent(api, person.make_agent(tracker))


@pytest.fixture
def colleague(api, sandbox):
    """Makes a client for a new person who has signed in here."""

    def make(name):
        user = sandbox.user(name)
        client = api(sandbox.token(user))
        client.user, client.subject = user, user.id
        client.address = ContactFactory(subject=user.id, name=name, email=user.email).email
        return client

    return make


@pytest.fixture
def approver(colleague):
    return colleague("First approver")


@pytest.fixture
def second_approver(colleague):
    return colleague("Second approver")


@pytest.fixture
def team(api, sandbox, colleague):
    """An organisation with two admins, and a member whose agent uses its service."""
    people = {name: colleague(name) for name in ("admin", "second_admin", "member")}
    organisation = sandbox.organisation(
        {each.user: name.removeprefix("second_") for name, each in people.items()}
    )
    service = sandbox.service(organisation, "echo")
    agent = api(sandbox.key(people["member"].user, services=[service]))
    return SimpleNamespace(id=organisation.id, service=service, agent=agent, **people)
