"""Settings come from the environment.

`make docs` builds docs/reference/settings.md from the comments of the form `# NAME: meaning`, or
`# NAME [default]: meaning` where the default is not a plain value.
"""

import gc

from aevatar_site.settings.gateway import *  # noqa: F403
from aevatar_site.settings.infrastructure import *  # noqa: F403
from aevatar_site.settings.observability import *  # noqa: F403
from aevatar_site.settings.web import *  # noqa: F403

# Importing the apps and parsing a wide catalog each make objects by the hundred thousand, and
# Python's default would start a collection after every 700. Every process loads this module first.
gc.set_threshold(50_000)
