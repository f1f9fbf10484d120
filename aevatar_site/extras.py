"""Load libraries without the extras that they would import just because these are installed."""

import sys
from importlib import import_module

UNUSED = {
    # Its command-line client, with click, rich and Pygments.
    "httpx": ("httpx._main",),
    # PostgreSQL-only fields, which bring psycopg; the browsable API; a client for tests.
    "rest_framework.compat": ("django.contrib.postgres", "markdown", "pygments", "requests"),
}


def skip_unused() -> None:
    """Import each library as if its extras were missing. Other code can still import them."""
    for library, extras in UNUSED.items():
        hidden = [name for name in extras if name not in sys.modules]
        # Python raises ImportError for a module whose entry is None.
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            import_module(library)
        finally:
            for name in hidden:
                del sys.modules[name]
