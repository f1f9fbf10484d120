import threading

import pytest

from conversations.turns import engine
from tests.conversations.channels.cast import Desk
from tests.support.pages import browse, site, site_server, visit

__all__ = ["browse", "site", "site_server", "visit"]


@pytest.fixture
def release_turns(monkeypatch):
    """Turns begin, and get no further until this is called."""
    released, advance = threading.Event(), engine.advance
    monkeypatch.setattr(engine, "advance", lambda turn_id: released.wait() and advance(turn_id))
    yield released.set
    released.set()


@pytest.fixture
def open_desk(site, visit, sandbox, owner, tracker, settings):
    """Makes a bot of the owner's whose key reaches their tracker, and registers it."""
    settings.NYXID_BROKER_CLIENT_ID = sandbox.broker_client_id
    settings.NYXID_BROKER_CLIENT_SECRET = sandbox.client_secret
    sandbox.allow_redirect(f"{site}/api/oauth/nyxid-callback")

    def make(services=(tracker,), platform="telegram", lends_key=False, in_the_admin=False):
        desk = Desk(sandbox, owner, visit, site, services, platform)
        if in_the_admin:
            desk.register()
        else:
            desk.arrange_registration(lends_key)
        return desk

    return make


@pytest.fixture
def desk(open_desk):
    return open_desk()


@pytest.fixture
def shared_desk(open_desk):
    return open_desk(lends_key=True)


@pytest.fixture
def real_desk(fragile, visit, sandbox, owner, tracker):
    """A bot with its key shared, on real processes."""
    desk = Desk(sandbox, owner, visit, fragile.url, [tracker])
    desk.register()
    desk.act("lend", lend="yes")
    return desk


@pytest.fixture
def guest(sandbox):
    """The NyxID account of the default sender."""
    return sandbox.user("Guest")


@pytest.fixture
def theirs(sandbox, guest):
    return sandbox.service(guest, "tracker", catalog_slug="plain-tracker", label="Own tracker")


@pytest.fixture
def linked(shared_desk, guest, theirs):
    """The key is shared too, so that falling back to it would show."""
    shared_desk.arrange_link(guest, [theirs])
    return shared_desk
