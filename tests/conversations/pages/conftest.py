import pytest

from tests.support.pages import browse, site, site_server, visit  # noqa: F401


@pytest.fixture
def me(visit, owner):  # noqa: F811
    """The owner, signed in."""
    return visit(owner)
