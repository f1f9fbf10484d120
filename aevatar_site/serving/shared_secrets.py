"""Making sure that the hosts of one database have the same secrets."""

import logging

from django.conf import settings
from django.core.management import CommandError
from django.utils.crypto import salted_hmac

from aevatar_site.models import SharedSecret
from aevatar_site.settings import environment

logger = logging.getLogger(__name__)

_HARM = {
    "SECRET_KEY": "a write resent to another host could be sent twice",
    "VAULT_KEYS": "hosts could not read each other's calls",
}


def check() -> None:
    for name in _HARM:
        _compare(name)


def differences() -> dict[str, str]:
    """The secrets that this host does not share, each with the harm. It records nothing."""
    recorded = SharedSecret.objects.filter(name__in=_HARM).values_list("name", "fingerprint")
    return {name: _HARM[name] for name, theirs in recorded if theirs not in _fingerprints(name)}


def in_use(name: str) -> list[str]:
    """Newest first."""
    return settings.VAULT_KEYS if name == "VAULT_KEYS" else [settings.SECRET_KEY]


def _fingerprints(name: str) -> list[str]:
    return [
        salted_hmac("aevatar.shared.v1", name, key, algorithm="sha256").hexdigest()
        for key in in_use(name)
    ]


def _compare(name: str) -> None:
    """A secret that was set may be a change that was meant. One that was generated is not."""
    ours = _fingerprints(name)
    theirs, _ = SharedSecret.objects.get_or_create(name=name, defaults={"fingerprint": ours[0]})
    if theirs.fingerprint not in ours:
        if not environment.text(name):
            raise CommandError(
                f"{name} is not set, and this database is used with another than the one in "
                f"{settings.DATA_DIR}, so {_HARM[name]}. Set {name} to the same value on every "
                f"host. If it was generated, it is in `{name.lower()}` in the first host's data "
                "folder. If it is lost, set a new one."
            )
        logger.warning(
            "%s differs from that of the last host to start. Unless every host has the new one, %s",
            name,
            _HARM[name],
        )
    SharedSecret.objects.filter(name=name).update(fingerprint=ours[0])
