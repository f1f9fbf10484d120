"""What is kept, under which key, and for how long."""

from datetime import timedelta
from io import StringIO

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command
from django.utils import timezone

from connected_services import vault
from connected_services.models import VaultEntry
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal, replay_of
from tests.support.timing import messages_lost


def kept(call):
    """When each of the call's entries expires."""
    entries = VaultEntry.objects.filter(name__contains=call["call_id"])
    return {entry.name.rpartition(":")[2]: entry.expires_at for entry in entries}


def rotate(settings, *keys):
    settings.VAULT_KEYS = list(keys)
    call_command("rotate_vault", stdout=StringIO())


@pytest.fixture
def keys(db, settings):
    """The key in use and a new one. Other tests get the vault back under the old."""
    old, new = settings.VAULT_KEYS[0], Fernet.generate_key().decode()
    yield old, new
    rotate(settings, old, new)


def test_pending_work_survives_a_rotation(agent, person, tracker, settings, keys):
    old, new = keys
    person.add_rule("ask")
    asked = agent.write(tracker).json()

    rotate(settings, new, old)
    settings.VAULT_KEYS = [new]
    person.decide(asked)

    assert outcome(agent.until(asked)) == ("success", "applied")


def test_a_key_removed_too_early_loses_nothing(agent, person, tracker, settings, keys):
    old, new = keys
    person.add_rule("ask")
    asked = agent.write(tracker).json()

    with pytest.raises(CommandError, match="No key in VAULT_KEYS opens"):
        rotate(settings, new)
    unreadable = person.get(f"/api/approvals/{asked['approval_request_id']}")
    assert refusal(unreadable) == (503, "VAULT_KEY_MISSING")
    with messages_lost():
        person.decide(asked)
    with pytest.raises(vault.VaultKeyMissing):
        advance_call(asked["call_id"])

    settings.VAULT_KEYS = [new, old]
    advance_call(asked["call_id"])
    assert outcome(agent.call(asked)) == ("success", "applied")


def test_a_credential_has_a_hard_expiry_and_goes_when_the_call_ends(agent, person, tracker):
    person.add_rule("ask")
    asked = agent.write(tracker).json()
    assert kept(asked)["credential"] < timezone.now() + timedelta(hours=28)

    person.decide(asked)

    assert kept(agent.until(asked)).keys() == {"admission"}


def test_a_read_that_ran_in_its_request_keeps_nothing(agent, tracker):
    assert kept(agent.read(tracker).json()) == {}


def test_retention_prunes_ended_calls_and_never_unresolved_ones(
    agent, person, tracker, uncertain, settings
):
    settings.PAYLOAD_RETENTION = timedelta(0)
    failed = agent.write(tracker, body={}, idempotency_key="k").json()
    waiting = agent.invoke(tracker, method="DELETE", relative_path="/issues/1").json()

    vault.drop_expired()

    assert kept(failed) == {}
    assert kept(uncertain) == {"admission": None}
    assert kept(waiting)["admission"] is None
    assert refusal(agent.act(failed, "retry")) == (409, "tool_admission_expired")
    assert agent.write(tracker, body={}, idempotency_key="k").json() == replay_of(failed)

    person.act(uncertain, "resolve", effect="applied")
    vault.drop_expired()
    assert kept(uncertain) == {}
