"""The project's site. The supervisor loads this package too, so it must not import Django."""

import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aevatar_site.settings")
