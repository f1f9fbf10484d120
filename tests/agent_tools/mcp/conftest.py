from tests.support.mcp import connect  # noqa: F401
from tests.support.pages import browse, site, site_server, visit  # noqa: F401
from tests.support.scripted_model import model  # noqa: F401
