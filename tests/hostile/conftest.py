from tests.support.pages import site, site_server, visit  # noqa: F401
from tests.workflows.conftest import studio  # noqa: F401
