from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from aevatar_site.serving import banner, example


class Command(BaseCommand):
    help = "Add the demo agent and the examples to a running `serve --sandbox`; print what to try."
    requires_system_checks = []

    def handle(self, **options: Any) -> str:
        token_file = example.add_agent()
        example_url = example.add_workflow(settings.PUBLIC_URL, token_file)
        return banner.sandbox_tour(settings.PUBLIC_URL, token_file, example_url)
