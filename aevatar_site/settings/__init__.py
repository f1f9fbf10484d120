"""Settings come from the environment.

`make docs` builds docs/reference/settings.md from the comments of the form `# NAME: meaning`, or
`# NAME [default]: meaning` where the default is not a plain value.
"""

from aevatar_site.settings.gateway import *  # noqa: F403
from aevatar_site.settings.infrastructure import *  # noqa: F403
from aevatar_site.settings.observability import *  # noqa: F403
from aevatar_site.settings.web import *  # noqa: F403
