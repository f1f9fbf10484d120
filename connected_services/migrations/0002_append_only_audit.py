"""The database itself refuses to change or remove an audit event.

SQLite drops a table's triggers when Django remakes the table, so a later migration that alters
AuditEvent must create them again. A test notices if it does not.
"""

from typing import Any

from django.db import migrations

TABLE = "connected_services_auditevent"
REASON = "The audit trail is append-only."

CREATE = {
    "sqlite": [
        f"CREATE TRIGGER audit_refuses_{verb.lower()} BEFORE {verb} ON {TABLE} "
        f"BEGIN SELECT RAISE(ABORT, '{REASON}'); END"
        for verb in ("UPDATE", "DELETE")
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuses_change() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REASON}'; END $$",
        f"CREATE TRIGGER audit_refuses_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {TABLE} "
        "EXECUTE FUNCTION audit_refuses_change()",
    ],
}
DROP = {
    "sqlite": ["DROP TRIGGER audit_refuses_update", "DROP TRIGGER audit_refuses_delete"],
    "postgresql": ["DROP FUNCTION audit_refuses_change CASCADE"],
}


def create_triggers(apps: Any, schema_editor: Any) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop_triggers(apps: Any, schema_editor: Any) -> None:
    for statement in DROP[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("connected_services", "0001_initial")]
    operations = [migrations.RunPython(create_triggers, drop_triggers)]
