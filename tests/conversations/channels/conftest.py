import pytest

from tests.conversations.channels.cast import Desk
from tests.support.pages import browse, site, site_server, visit

__all__ = ["browse", "site", "site_server", "visit"]


@pytest.fixture
def open_desk(site, visit, sandbox, owner, tracker, settings):
    """Makes a bot of the owner's whose key reaches their tracker, and registers it."""
    settings.NYXID_BROKER_CLIENT_ID = sandbox.broker_client_id
    settings.NYXID_BROKER_CLIENT_SECRET = sandbox.client_secret
    sandbox.allow_redirect(f"{site}/api/oauth/nyxid-callback")
    visitor = visit(owner)
    return lambda services=(tracker,), **options: Desk(sandbox, owner, visitor, services, **options)


@pytest.fixture
def desk(open_desk):
    return open_desk()


@pytest.fixture
def lent(desk):
    desk.lend()
    return desk


@pytest.fixture
def guest(sandbox):
    """The NyxID account of the default sender."""
    return sandbox.user("Guest")


@pytest.fixture
def theirs(sandbox, guest):
    return sandbox.service(guest, "tracker", catalog_slug="plain-tracker", label="Own tracker")


@pytest.fixture
def linked(lent, guest, theirs):
    """The key is lent too, so that falling back to it would show."""
    lent.link(guest, [theirs])
    return lent
