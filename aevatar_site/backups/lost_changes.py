"""Finding the changes that a restore lost, by comparing the database with a later audit export."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from django.core.management import CommandError

from connected_services.audit_chain import files, keys, lines, verify_command
from connected_services.audit_chain.lines import Line
from connected_services.audit_chain.verification import verify
from connected_services.models import AuditEvent

_ROWS_PER_QUERY = 500
_CHANGE_NOTHING = ("refused", "model_answered", "skill_cited")


def changes_in(export: Path, key_file: Path | None) -> list[Line]:
    """Return the export's changes that this database lacks, with only the last row of each call."""
    try:
        trusted = files.read_keys(key_file) if key_file else keys.public_keys()
        report = verify(files.read_export(export), trusted)
        if report.problems:
            raise CommandError(verify_command.describe(report))
        rows = (read.line for read in files.read_export(export) if _is_change(read.line))
        latest = {row.get("call_id", row["id"]): row for row in _missing_rows(rows)}
    except files.Unreadable as error:
        raise CommandError(str(error)) from error
    return list(latest.values())


def describe(row: Line) -> str:
    about = f"call {row['call_id']}" if "call_id" in row else ascii(row.get("target", ""))
    names = ("method", "service_slug", "outcome", "effect")
    facts = [row[name] for name in names if name in row]
    owner = [f"owner {row['owner']}"] if "owner" in row else []
    return "  ".join([f"{row['created_at'][:19]}Z", row["event"], about, *facts, *owner])


def _is_change(line: Line) -> bool:
    is_row = line["type"] == "row"
    return is_row and not line.get("is_read") and line["event"] not in _CHANGE_NOTHING


def _missing_rows(rows: Iterator[Line]) -> Iterator[Line]:
    while batch := list(islice(rows, _ROWS_PER_QUERY)):
        # An id alone says nothing: the restored database gives the later ones out again.
        stored = AuditEvent.objects.filter(id__in=[row["id"] for row in batch]).values()
        here = {columns["id"]: lines.row(columns) for columns in stored}
        yield from (row for row in batch if here.get(row["id"]) != row)
