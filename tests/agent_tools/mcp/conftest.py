from tests.support.mcp import connect  # noqa: F401
from tests.support.pages import site, site_server  # noqa: F401
