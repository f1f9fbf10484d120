import os
import sys
import threading
import warnings
from argparse import SUPPRESS, ArgumentParser
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand

from aevatar_site import heartbeat
from aevatar_site.celery import app


class Command(BaseCommand):
    help = "Run a Celery worker, which sends the writes."
    # They would load every view and page.
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--ready-fd", type=int, help=SUPPRESS)

    def handle(self, ready_fd: int | None, **options: Any) -> None:
        if ready_fd is not None:
            threading.Thread(target=_report_ready, args=[ready_fd], daemon=True).start()
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        # Celery's advice to root is an option that this command does not have.
        warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
        # Not through Celery's command line, which loads every subcommand and an interactive shell.
        worker = app.Worker(
            quiet=True, without_gossip=True, without_heartbeat=True, without_mingle=True
        )
        worker.start()
        sys.exit(worker.exitcode)


def _report_ready(pipe: int) -> None:
    """Tell the supervisor once the worker counts as alive."""
    heartbeat.recorded.wait()
    # It stays open: on SIGHUP, Celery runs this command again with the same arguments.
    with suppress(BrokenPipeError):
        os.write(pipe, b"ready")
