"""The `aevatar` command: Django's manage.py, installed."""

import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aevatar_site.settings")
    try:
        # Django would put off a bad setting until something needs it, and then show a traceback.
        settings.INSTALLED_APPS  # noqa: B018
    except (ImproperlyConfigured, ValueError) as error:
        sys.exit(f"aevatar: {error}")
    execute_from_command_line(["aevatar", *sys.argv[1:]])
