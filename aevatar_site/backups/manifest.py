"""A backup's table of contents. It is written last, so a backup that has one is complete."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from django.core.management import CommandError

NAME = "manifest.json"
FORMAT = "aevatar.backup.v1"


@dataclass(frozen=True)
class Manifest:
    taken_at: str
    database: str
    migrations: list[str]
    # By setting: a fingerprint of the secret that was in use.
    secrets: dict[str, str]
    # By path inside the backup.
    sha256: dict[str, str]


def checksums(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _sha256(path) for path in paths}


def write(folder: Path, manifest: Manifest) -> None:
    for path in folder.rglob("*"):
        _sync(path)
    (folder / NAME).touch(mode=0o600)
    (folder / NAME).write_text(json.dumps({"format": FORMAT, **asdict(manifest)}, indent=2))
    _sync(folder / NAME)
    _sync(folder)


def read(folder: Path) -> Manifest:
    """Read a backup's manifest, and verify the checksum of every file that it lists."""
    manifest = _parse(folder / NAME)
    for name, expected in manifest.sha256.items():
        if not (folder / name).is_file() or _sha256(folder / name) != expected:
            raise CommandError(f"The backup is damaged: {folder / name} is missing or changed.")
    return manifest


def _parse(path: Path) -> Manifest:
    if not path.is_file():
        raise CommandError(f"There is no {path}, so that is no backup, or an unfinished one.")
    try:
        match json.loads(path.read_bytes()):
            case {
                "format": form,
                "taken_at": str(taken_at),
                "database": str(database),
                "migrations": list(migrations),
                "secrets": dict(secrets),
                "sha256": dict(sha256),
            } if form == FORMAT:
                return Manifest(taken_at, database, migrations, secrets, sha256)
    except ValueError:
        pass
    raise CommandError(f"{path} is damaged, or is not in the format {FORMAT}.")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
