"""Registers, changes and removes a person's bots."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.nyxid import agent_keys
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import read_account
from conversations import limits
from conversations.channels import halting, links, locks, secrets
from conversations.models.channels import Fate, Link, Registration
from foundation.refusals import Refusal, Unavailable


def registrations_of(person: Caller) -> QuerySet[Registration]:
    return Registration.objects.filter(owner=person.subject)


def register(person: Caller, name: str, key: Credential, username: str = "") -> Registration:
    if registrations_of(person).count() >= limits.BOTS_PER_OWNER:
        message = f"You have {limits.BOTS_PER_OWNER} bots, which is the most."
        raise Refusal("CHANNEL_LIMIT", message, "Remove one first.", status=409)
    key_id = _verified_key_id(person, key)
    with _refusing_a_registered_key(), transaction.atomic():
        registration = Registration.objects.create(
            owner=person.subject, name=name, key_id=key_id, username=username
        )
        secrets.put(secrets.key(registration), key.secret)
        _audit(person, registration, "registered")
    return registration


def replace_key(person: Caller, registration: Registration, key: Credential) -> None:
    """Replace the bot's key. Links stay, since the owner whom their senders trusted is the same."""
    key_id = _verified_key_id(person, key)
    with _refusing_a_registered_key(), _changing(person, registration, "key_replaced") as locked:
        if secrets.get(secrets.key(locked)) != key.secret:
            _withdraw_key(locked)
        locked.key_id = key_id
        locked.save(update_fields=["key_id"])
        secrets.put(secrets.key(locked), key.secret)


def set_username(person: Caller, registration: Registration, username: str) -> None:
    with _changing(person, registration, "username_set") as locked:
        locked.username = username
        locked.save(update_fields=["username"])


def share_key(person: Caller, registration: Registration, *, is_shared: bool) -> None:
    with _changing(person, registration, "key_lent" if is_shared else "key_withdrawn") as locked:
        if not is_shared:
            _withdraw_key(locked)
        locked.lends_key = is_shared
        locked.save(update_fields=["lends_key"])


def remove(person: Caller, registration: Registration) -> None:
    """Remove the bot and its links. Its key stays valid at NyxID, and its conversations remain."""
    with _changing(person, registration, "removed") as locked:
        _withdraw_key(locked)
        links.end_all(Link.objects.filter(sender__registration=locked), "bot_removed")
        secrets.drop_all(locked)
        locked.delete()


def _verified_key_id(person: Caller, key: Credential) -> str:
    """Return the key's id as NyxID lists it for this person."""
    # An id that the person supplied could be another's, and would capture their messages.
    try:
        is_theirs = read_account(key).subject == person.subject
    except Unavailable:
        raise
    except Refusal as refusal:
        raise _unproven("NyxID does not accept this key.") from refusal
    if not is_theirs:
        raise _unproven("This key belongs to another account.")
    listed = [each for each in agent_keys.active_keys(person.credential) if each.could_be(key)]
    if len(listed) != 1:
        raise _unproven("NyxID's list of your keys does not single this one out.")
    return listed[0].id


def _unproven(message: str) -> Refusal:
    return Refusal("CHANNEL_KEY_UNPROVEN", message, "Use a live Agent Key of your own.")


@contextmanager
def _refusing_a_registered_key() -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        message, next_action = "This key is already registered.", "Give each bot a key of its own."
        raise Refusal("CHANNEL_KEY_IN_USE", message, next_action, status=409) from error


@contextmanager
def _changing(person: Caller, registration: Registration, change: str) -> Iterator[Registration]:
    with locks.locked(registration.pk) as locked:
        if locked.owner != person.subject:
            raise locks.Gone
        _audit(person, locked, change)
        yield locked


def _withdraw_key(registration: Registration) -> None:
    on_the_key = registration.messages.filter(link_id=None)
    halting.halt(on_the_key, Fate.KEY_WITHDRAWN)
    if registration.lends_key:
        halting.drop_waiting(on_the_key, Fate.KEY_WITHDRAWN)


def _audit(person: Caller, registration: Registration, change: str) -> None:
    audit.record_action(person, "channel_changed", f"bot {registration.pk}", outcome=change)
