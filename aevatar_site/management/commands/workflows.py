import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management import BaseCommand

from workflows.command import main


class Command(BaseCommand):
    """Lists the command in `aevatar --help`. `aevatar` itself runs it before loading settings."""

    help = main.SUMMARY
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        main.add_arguments(parser)

    def handle(self, **options: Any) -> None:
        sys.exit(main.run(Namespace(**options)))
