"""The `aevatar` command: Django's manage.py, installed."""

import os
import signal
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aevatar_site.settings")
    try:
        # Fail now. Django would carry on without its apps, and call our commands unknown.
        settings.INSTALLED_APPS  # noqa: B018
        execute_from_command_line(["aevatar", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(f"aevatar: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
