import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import close_old_connections
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)

SWEEP_INTERVAL = 1


class Command(BaseCommand):
    help = "Run the sweeps, which find overdue work in the database, about once a second."
    # They would load every view and page.
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        # Sweeps are called here, not sent through the broker, so busy workers cannot starve them.
        # They change rows conditionally, so the process may be stopped anywhere, or run twice.
        sweeps = {path: import_string(path) for path in settings.SWEEPS}
        while True:
            run_each(sweeps)
            time.sleep(SWEEP_INTERVAL)


def run_each(sweeps: Mapping[str, Callable[[], object]]) -> None:
    for path, sweep in sweeps.items():
        try:
            sweep()
        except Exception:
            logger.exception("The sweep %s failed", path)
        finally:
            close_old_connections()
