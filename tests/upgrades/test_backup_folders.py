"""What `backup` and `restore` refuse, and that a refusal changes nothing."""

import io
import json
import shutil

import pytest
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from aevatar_site.backups import lost_changes, manifest, secrets
from aevatar_site.serving import shared_secrets
from connected_services.audit_chain import files
from connected_services.models import AuditEvent
from tests.support.studio import Studio, call, request, workflow


def command(*arguments):
    call_command(*map(str, arguments), stdout=(printed := io.StringIO()))
    return printed.getvalue()


@pytest.fixture(scope="module")
def original(django_db_setup, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups") / "monday"
    command("backup", folder)
    return folder


@pytest.fixture
def backup(db, original, tmp_path):
    return shutil.copytree(original, tmp_path / "backup")


@pytest.fixture
def other_host(settings, tmp_path):
    """A data folder with secrets of its own."""
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    settings.SECRET_KEY, settings.VAULT_KEYS = "s" * 50, [Fernet.generate_key().decode()]
    (settings.DATA_DIR / "secret_key").write_text(settings.SECRET_KEY)
    (settings.DATA_DIR / "vault_keys").write_text(settings.VAULT_KEYS[0])


def edit_manifest(backup, **changes):
    path = backup / manifest.NAME
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_only_its_owner_reads_a_backup_and_nothing_is_written_over_it(db, original):
    modes = {path.stat().st_mode & 0o077 for path in (original, *original.rglob("*"))}

    assert modes == {0}
    with pytest.raises(CommandError, match="is not empty"):
        command("backup", original)
    with pytest.raises(CommandError, match=r"Cannot back up: .*Not a directory"):
        command("backup", original / manifest.NAME / "inside")


def test_a_job_without_the_gateways_secrets_makes_no_backup(db, settings, tmp_path):
    with transaction.atomic():
        shared_secrets.check()
        settings.VAULT_KEYS = [Fernet.generate_key().decode()]

        with pytest.raises(CommandError, match="last started with another VAULT_KEYS"):
            command("backup", tmp_path / "backup")
        transaction.set_rollback(True)

    assert not (tmp_path / "backup").exists()


def test_a_secret_from_the_environment_is_never_written(db, settings, monkeypatch, tmp_path):
    monkeypatch.setenv("VAULT_KEYS", settings.VAULT_KEYS[0])

    assert "A restore also needs VAULT_KEYS," in command("backup", tmp_path)
    assert not (tmp_path / "vault_keys").exists()
    assert settings.VAULT_KEYS[0] not in (tmp_path / manifest.NAME).read_text()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda backup: None, "The database is not empty"),
        (lambda backup: (backup / manifest.NAME).unlink(), "an unfinished one"),
        (lambda backup: (backup / manifest.NAME).write_text("[]"), "is damaged"),
        (lambda backup: (backup / "database.sqlite3").write_text(""), "missing or changed"),
        (lambda backup: (backup / "vault_keys").unlink(), "vault_keys is missing"),
        (lambda backup: edit_manifest(backup, database="postgresql"), "of a postgresql database"),
        (lambda backup: edit_manifest(backup, migrations=["workflows.9999"]), "A later version"),
    ],
    ids=range(7),
)
def test_a_restore_that_cannot_work_says_why(backup, spoil, words):
    spoil(backup)

    with pytest.raises(CommandError, match=words):
        command("restore", backup)


def test_a_restore_takes_the_backups_secrets_and_keeps_the_ones_it_replaces(
    backup, other_host, settings
):
    secrets.adopt(backup, manifest.read(backup), may_be_lost=False)

    assert secrets.fingerprints() == manifest.read(backup).secrets
    assert (settings.DATA_DIR / "secret_key.replaced").read_text() == "s" * 50


def test_other_secrets_are_refused_unless_the_backups_are_lost(
    backup, other_host, settings, monkeypatch
):
    monkeypatch.setenv("VAULT_KEYS", settings.VAULT_KEYS[0])

    with pytest.raises(CommandError, match="made with another VAULT_KEYS"):
        secrets.adopt(backup, manifest.read(backup), may_be_lost=False)

    assert (settings.DATA_DIR / "secret_key").read_text() == "s" * 50
    secrets.adopt(backup, manifest.read(backup), may_be_lost=True)
    assert (backup / "secret_key").read_text().strip() == settings.SECRET_KEY


def test_an_export_that_does_not_verify_revokes_nothing(db, tmp_path):
    forged = tmp_path / "forged.jsonl"
    forged.write_text('{"type": "export", "format": "aevatar.audit.v1"}')
    key = tmp_path / "key.pem"
    key.write_text(files.key_file({"": Ed25519PrivateKey.generate().public_key()}))

    with pytest.raises(CommandError, match="NOT VERIFIED"):
        command("after_restore", "compare", forged, "--key", key)


def test_a_forgotten_get_is_listed_if_it_was_a_write(person, tracker, tmp_path):
    read, raised = (request(tracker, "GET", risk=risk) for risk in ("read_only", "write"))
    steps = workflow(call("read", read), call("raised", raised))
    Studio(person).bind(steps, unattended=True).run()
    (export := tmp_path / "later.jsonl").write_text(command("audit", "export"))

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("DROP TRIGGER audit_refuses_delete")
        AuditEvent.objects.filter(user_service_id=tracker.id).delete()
        listed = lost_changes.changes_in(export, None)
        transaction.set_rollback(True)

    calls = [row for row in listed if "call_id" in row]
    assert [(row["method"], row["is_read"], row["effect"]) for row in calls] == [
        ("GET", False, "applied")
    ]
