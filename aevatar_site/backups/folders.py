"""Making a backup folder, and restoring from one."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.files.storage import FileSystemStorage, Storage, default_storage
from django.core.management import CommandError
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from aevatar_site.backups import databases, manifest, secrets
from aevatar_site.backups.manifest import Manifest

_FILES = "files"


def back_up(folder: Path, *, with_secrets: bool) -> Manifest:
    """Write a backup into an empty folder.

    It is safe while the gateway runs. It applies no migration, so it can come before an upgrade.
    """
    applied = MigrationRecorder(connection).applied_migrations()
    if not applied:
        raise CommandError("The database is empty. Check AEVATAR_DATA_DIR and DATABASE_URL.")
    secrets.require_same_as_gateway()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise CommandError(f"{folder} is not empty. Each backup needs a folder of its own.")
    folder.chmod(0o700)

    taken_at = timezone.now().isoformat(timespec="seconds")
    databases.dump(folder)
    # Afterwards: a file is stored before anything refers to it, and deleted once nothing does.
    copies = _storage_in(folder)
    for name in list(_names_in(default_storage)):
        with suppress(FileNotFoundError), default_storage.open(name) as content:
            copies.save(name, content)
    if with_secrets:
        secrets.copy_generated(folder)
    contents = Manifest(
        taken_at=taken_at,
        database=connection.vendor,
        migrations=sorted(".".join(migration) for migration in applied),
        secrets=secrets.fingerprints(),
        sha256=manifest.checksums(folder),
    )
    manifest.write(folder, contents)
    return contents


def restore(folder: Path, *, secrets_may_be_lost: bool) -> Manifest:
    """Restore a backup's secrets, files and database."""
    contents = manifest.read(folder)
    _require_restorable(contents)
    secrets.adopt(folder, contents, may_be_lost=secrets_may_be_lost)
    copies = _storage_in(folder)
    for name in _names_in(copies):
        with copies.open(name) as content:
            default_storage.delete(name)
            default_storage.save(name, content)
    # Last, so that an interrupted restore can be run again.
    databases.load(folder)
    if secrets_may_be_lost:
        secrets.clear_fingerprints()
    return contents


@contextmanager
def as_command_error(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, DatabaseError, sqlite3.Error) as error:
        reason = str(error).partition("\n")[0]
        raise CommandError(f"Cannot {what}: {reason}") from error


def _require_restorable(contents: Manifest) -> None:
    if contents.database != connection.vendor:
        raise CommandError(
            f"The backup is of a {contents.database} database, and this gateway uses "
            f"{connection.vendor}. Check DATABASE_URL."
        )
    known = {".".join(migration) for migration in MigrationLoader(None).disk_migrations}
    if unknown := [name for name in contents.migrations if name not in known]:
        raise CommandError(f"A later version made the backup (it has {unknown[0]}). Upgrade first.")
    if connection.introspection.table_names():
        raise CommandError(
            "The database is not empty, and a restore overwrites none. Point AEVATAR_DATA_DIR at "
            "a new folder, or DATABASE_URL at a new database."
        )


def _storage_in(folder: Path) -> Storage:
    return FileSystemStorage(
        folder / _FILES, file_permissions_mode=0o600, directory_permissions_mode=0o700
    )


def _names_in(storage: Storage, prefix: str = "") -> Iterator[str]:
    if storage.exists(prefix):
        folders, names = storage.listdir(prefix)
        yield from (prefix + name for name in names)
        for each in folders:
            yield from _names_in(storage, f"{prefix}{each}/")
