"""One lock for each bot, held briefly, under which all of its rows change.

It is taken before a conversation's lock, and a dialogue's row after. As with a conversation's,
nothing that changes a call may run inside it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction

from conversations.models.channels import Message, Registration
from foundation.refusals import Refusal


class Gone(Refusal):
    """The bot has been removed, or the message has been dealt with meanwhile."""

    def __init__(self) -> None:
        message = "No such bot is registered here."
        super().__init__("CHANNEL_NOT_REGISTERED", message, "Register it under Bots.", status=404)


@contextmanager
def locked(registration_id: UUID) -> Iterator[Registration]:
    with transaction.atomic():
        rows = Registration.objects.select_for_update(no_key=True)
        if (registration := rows.filter(pk=registration_id).first()) is None:
            raise Gone
        yield registration


@contextmanager
def handling(message: Message) -> Iterator[None]:
    """Take the bot's lock. Raise `Gone` if the message's stage has changed since it was read."""
    with locked(message.registration_id):
        if not Message.objects.filter(pk=message.pk, stage=message.stage).exists():
            raise Gone
        yield
