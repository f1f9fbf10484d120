"""Where channels take part in the life of turns and calls."""

from django.db.models.signals import post_delete

from connected_services.execution import hooks as executor_hooks
from conversations import journal
from conversations.channels import authority, waking
from conversations.models import Turn
from conversations.turns import credentials


def connect() -> None:
    credentials.register_channel_source(authority.credential_for)
    executor_hooks.register_check(authority.may_send)
    journal.turn_rested.connect(waking.on_turn_rested)
    post_delete.connect(waking.on_turn_deleted, Turn)
