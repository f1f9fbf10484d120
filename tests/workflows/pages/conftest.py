import pytest

from tests.support.pages import browse, site, site_server, visit  # noqa: F401
from tests.workflows.pages.visits import Drafted


@pytest.fixture
def me(visit, owner):  # noqa: F811
    """The owner, signed in."""
    return visit(owner)


@pytest.fixture
def draft(studio):
    """Saves a new draft over the API, in the owner's personal scope unless given another."""
    return lambda text, children=None, studio=studio: Drafted.create(studio, text, children)
