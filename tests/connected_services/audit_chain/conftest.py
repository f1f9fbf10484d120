import io
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from connected_services.audit_chain import sealing, verify_command
from connected_services.models import AuditEvent, AuditGap, AuditKey, AuditSeal


@dataclass
class Trail:
    folder: Path
    capsys: pytest.CaptureFixture

    def add(self, *ids, **columns):
        columns = {"event": "ended", "owner": "Zoë", "outcome": "success", **columns}
        AuditEvent.objects.bulk_create(AuditEvent(id=each, **columns) for each in ids)

    def seal(self, *ids):
        self.add(*ids)
        sealing.sweep()

    def command(self, *arguments):
        call_command("audit", *arguments, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    def export(self, *arguments):
        return self.command("export", *arguments).splitlines()

    def exported_ids(self, *arguments):
        return [line["id"] for line in map(json.loads, self.export(*arguments)) if "id" in line]

    def verify(self, lines=None, *arguments, key=None):
        """The exit status and what was printed. Each file is given as its lines, or as bytes."""
        given = {
            "audit.jsonl": self.export() if lines is None else lines,
            "audit.pem": self.command("public-key").splitlines() if key is None else key,
        }
        for name, content in given.items():
            as_bytes = content if isinstance(content, bytes) else "\n".join(content).encode()
            (self.folder / name).write_bytes(as_bytes)
        export, key_file = (str(self.folder / name) for name in given)
        status = verify_command.main([export, "--key", key_file, *arguments])
        return status, "".join(self.capsys.readouterr())

    def problems(self, lines=None, *arguments, key=None):
        status, printed = self.verify(lines, *arguments, key=key)
        verdict, *rest = printed.splitlines()
        assert (status, verdict) in [(0, "Verified"), (1, "NOT VERIFIED")], printed
        return rest if status else []


@pytest.fixture
def trail(db, tmp_path, capsys):
    """An empty audit trail without its triggers, in a transaction that is rolled back."""
    with transaction.atomic(), connection.cursor() as cursor:
        for table in ("audit", "seal"):
            cursor.execute(f"DROP TRIGGER {table}_refuses_update")
            cursor.execute(f"DROP TRIGGER {table}_refuses_delete")
        for model in (AuditEvent, AuditSeal, AuditGap, AuditKey):
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
        yield Trail(tmp_path, capsys)
        transaction.set_rollback(True)


@pytest.fixture
def export(trail):
    """Line 1 is the header. Lines 2, 6 and 10 are seals, each followed by its three rows."""
    for ids in ([11, 12, 13], [14, 15, 16], [17, 18, 19]):
        trail.seal(*ids)
    return trail.export()
