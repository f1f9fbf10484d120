"""A backup's secrets. Generated ones are copied; those set in the environment never are."""

import hmac
import shutil
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError

from aevatar_site.backups.manifest import Manifest
from aevatar_site.models import SharedSecret
from aevatar_site.serving import shared_secrets
from aevatar_site.settings import data_folder, environment

NAMES = ("SECRET_KEY", "VAULT_KEYS")


def fingerprints() -> dict[str, str]:
    return {name: _fingerprint(shared_secrets.in_use(name)[0]) for name in NAMES}


def require_same_as_gateway() -> None:
    """Refuse to back up with secrets other than those the gateway last started with."""
    # A job run without the gateway's environment generates new secrets, which decrypt nothing.
    if shared_secrets.are_recorded() and (unlike := shared_secrets.differences()):
        raise CommandError(
            f"The gateway last started with another {' and '.join(unlike)}. Give this command the "
            "gateway's environment. Nothing was backed up."
        )


def copy_generated(backup: Path) -> None:
    for name in NAMES:
        if not environment.text(name):
            shutil.copy(settings.DATA_DIR / name.lower(), backup)


def missing_from(backup: Path) -> list[str]:
    return [name for name in NAMES if not (backup / name.lower()).exists()]


def adopt(backup: Path, manifest: Manifest, *, may_be_lost: bool) -> None:
    """Use the secrets that the backup was made with, or refuse before changing anything."""
    unlike = [name for name in NAMES if not _matches_backup(name, manifest)]
    copied = [
        name for name in unlike if name not in missing_from(backup) and not environment.text(name)
    ]
    if (lacking := [name for name in unlike if name not in copied]) and not may_be_lost:
        raise CommandError(
            f"The backup was made with another {' and '.join(lacking)}. Set that in the "
            "environment or, if it is lost for good, add --secrets-lost. Nothing was restored."
        )
    for name in copied:
        # It was most likely generated a moment ago, but another database may depend on it.
        current = settings.DATA_DIR / name.lower()
        current.replace(current.with_suffix(".replaced"))
        shutil.copyfile(backup / name.lower(), current)
        current.chmod(0o600)
    settings.SECRET_KEY = data_folder.secret_key(settings.DATA_DIR)
    settings.VAULT_KEYS = data_folder.vault_keys(settings.DATA_DIR)


def clear_fingerprints() -> None:
    """Delete the recorded fingerprints, so that hosts with new secrets can start."""
    if shared_secrets.are_recorded():
        SharedSecret.objects.all().delete()


def has_lost_secret_key(manifest: Manifest) -> bool:
    return not _matches_backup("SECRET_KEY", manifest)


def _matches_backup(name: str, manifest: Manifest) -> bool:
    return manifest.secrets.get(name, "") in map(_fingerprint, shared_secrets.in_use(name))


def _fingerprint(secret: str) -> str:
    return hmac.new(secret.encode(), b"aevatar.backup.v1", "sha256").hexdigest()
