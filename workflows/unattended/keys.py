"""A starter's own NyxID key."""

from datetime import timedelta

from django.db.models import F, Q

from connected_services import minted_keys
from connected_services.callers.caller import Caller
from connected_services.models.minted_key import KeyState
from workflows import limits
from workflows.models import ScheduleKey, Starter, StarterKey, TriggerKey

KINDS = (ScheduleKey, TriggerKey)


def activate(key: StarterKey, starter: Starter) -> None:
    """Make this the starter's key, and retire the previous one. Hold the starter's lock."""
    if earlier := starter.key:
        minted_keys.retire(earlier)
    minted_keys.activate(key, **{key.purpose: starter})


def schedule_expiry_warning(starter: Starter) -> None:
    """Set when to warn of the key's expiry. A one-shot's key lasts long enough to need none."""
    notice = timedelta() if starter.is_one_shot else limits.KEY_WARNING
    starter.keys.filter(state=KeyState.ACTIVE).update(due_at=F("expires_at") - notice)


def caller_for(key: StarterKey) -> Caller | None:
    """Return the caller that the starter's runs act as, or None once the key has expired."""
    credential = minted_keys.credential_of(key)
    agent = key.starter.agent if key.starter else None
    return Caller(key.owner, agent.caller, credential) if agent and credential else None


def pending(wanted: Q, noun: str = "") -> list[StarterKey]:
    """Return the keys that NyxID has yet to revoke: of one kind of starter, or of both."""
    kinds = (kind for kind in KINDS if noun in ("", kind.purpose))
    retired = (kind.objects.filter(wanted, state=KeyState.REVOCATION_PENDING) for kind in kinds)
    return [key for keys in retired for key in keys]
