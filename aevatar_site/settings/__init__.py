"""Settings come from the environment; docs/reference/settings.md lists every variable."""

from aevatar_site.settings.gateway import *  # noqa: F403
from aevatar_site.settings.infrastructure import *  # noqa: F403
from aevatar_site.settings.observability import *  # noqa: F403
from aevatar_site.settings.web import *  # noqa: F403
