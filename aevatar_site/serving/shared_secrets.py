"""Making sure that the hosts of one database have the same secrets."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.management import CommandError
from django.db import connection, transaction
from django.utils.crypto import salted_hmac

from aevatar_site import limits
from aevatar_site.models import SharedSecret
from aevatar_site.settings import environment
from connected_services.execution import restored

logger = logging.getLogger(__name__)

_HARM = {
    "SECRET_KEY": "a write resent to another host could be sent twice",
    "VAULT_KEYS": "hosts could not read each other's calls",
}
_IF_LOST = {
    "SECRET_KEY": (
        "each Agent Key becomes a new caller, which its rules must name again, and a person is "
        f"asked about agents' writes for {limits.DEFAULT_ASK_HOURS} hours"
    ),
    "VAULT_KEYS": "what the earlier keys encrypted stays unreadable",
}


def refuse_generated() -> None:
    """Refuse to start if a generated secret differs from the one that the database records."""
    # A secret set in the environment may have been changed on purpose, so `check` only warns.
    for name, harm in differences().items() if are_recorded() else ():
        if not environment.text(name):
            raise CommandError(
                f"{name} is not set, and this database is used with another than the one in "
                f"{settings.DATA_DIR}, so {harm}. Set {name} to the same value on every "
                f"host. If it was generated, it is in `{name.lower()}` in the first host's data "
                f"folder. If it is lost, set a new one: {_IF_LOST[name]}."
            )


@transaction.atomic
def check() -> None:
    """Record this host's secrets. If SECRET_KEY has changed, make agents' writes need approval."""
    refuse_generated()
    for name, harm in differences().items():
        logger.warning(
            "%s differs from that of the last host to start: %s. "
            "Unless every host has the new one, %s",
            name,
            _IF_LOST[name],
            harm,
        )
        if name == "SECRET_KEY":
            restored.guard_writes_after_key_change(timedelta(hours=limits.DEFAULT_ASK_HOURS))
    for name in _HARM:
        SharedSecret(name=name, fingerprint=_fingerprints(name)[0]).save()


def are_recorded() -> bool:
    return SharedSecret._meta.db_table in connection.introspection.table_names()


def differences() -> dict[str, str]:
    """Return the name of each secret that differs from the recorded one, with the consequence."""
    recorded = SharedSecret.objects.filter(name__in=_HARM).values_list("name", "fingerprint")
    return {name: _HARM[name] for name, theirs in recorded if theirs not in _fingerprints(name)}


def in_use(name: str) -> list[str]:
    """Return this host's values of a secret, newest first."""
    return settings.VAULT_KEYS if name == "VAULT_KEYS" else [settings.SECRET_KEY]


def _fingerprints(name: str) -> list[str]:
    return [
        salted_hmac("aevatar.shared.v1", name, key, algorithm="sha256").hexdigest()
        for key in in_use(name)
    ]
