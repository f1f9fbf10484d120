from typing import Any

from django.db import migrations, models

TABLE = "connected_services_auditseal"

# As for audit events, in 0002.
CREATE = {
    "sqlite": [
        f"CREATE TRIGGER seal_refuses_{verb.lower()} BEFORE {verb} ON {TABLE} "
        "BEGIN SELECT RAISE(ABORT, 'The audit trail is append-only.'); END"
        for verb in ("UPDATE", "DELETE")
    ],
    "postgresql": [
        f"CREATE TRIGGER seal_refuses_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {TABLE} "
        "EXECUTE FUNCTION audit_refuses_change()"
    ],
}


def create_triggers(apps: Any, schema_editor: Any) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0009_unattended_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditGap",
            fields=[
                ("first_id", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("last_id", models.PositiveBigIntegerField()),
                ("noticed_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="AuditKey",
            fields=[
                ("number", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("ciphertext", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditSeal",
            fields=[
                ("number", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("line", models.TextField()),
                ("highest_id", models.PositiveBigIntegerField()),
                ("earliest_at", models.DateTimeField()),
                ("latest_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Restore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("asks_until", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="auditevent",
            name="approval_id",
            field=models.UUIDField(blank=True, null=True, verbose_name="approval"),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="attempt",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="grant_id",
            field=models.UUIDField(blank=True, null=True, verbose_name="grant"),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="http_status",
            field=models.PositiveSmallIntegerField(
                blank=True, null=True, verbose_name="HTTP status"
            ),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="is_read",
            field=models.BooleanField(blank=True, null=True, verbose_name="only reads"),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="run_id",
            field=models.UUIDField(blank=True, null=True, verbose_name="run"),
        ),
        migrations.RunPython(create_triggers, migrations.RunPython.noop),
    ]
