import warnings
from typing import Any

from django.core.management import BaseCommand

from aevatar_site.celery import app


class Command(BaseCommand):
    help = "Run a Celery worker, which sends the writes."
    # Celery runs them itself.
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        # Celery's advice to root is an option that this command does not have.
        warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
        flags = ["--without-gossip", "--without-heartbeat", "--without-mingle"]
        app.worker_main(["--quiet", "worker", *flags])
