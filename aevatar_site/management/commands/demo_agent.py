from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
from django.conf import settings
from django.core.management import BaseCommand

from connected_services.agents import access, actions
from connected_services.callers.tokens import identify_token
from connected_services.nyxid.credentials import Credential

NAME = "Demo agent"


class Command(BaseCommand):
    help = "Make an agent for the sandbox's demo owner, and write its token to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("token_file", type=Path)

    def handle(self, token_file: Path, **options: Any) -> None:
        # Only the sandbox has this route, and anyone may sign in there as its demo owner.
        answer = httpx.get(f"{settings.NYXID_URL}/_sandbox/demo/access-token", trust_env=False)
        owner = replace(identify_token(Credential(answer.raise_for_status().text)), is_person=True)
        services = [listing.instance.user_service_id for listing in owner.inventory.listings]
        existing = access.visible_agents(owner).managed().filter(name=NAME).first()
        token = actions.issue_token(owner, existing or actions.create(owner, NAME, services))
        token_file.touch(mode=0o600)
        token_file.write_text(f"{token}\n")
