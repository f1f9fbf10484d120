from typing import Any

from django.db import migrations, models


def mark_as_continuous(apps: Any, schema_editor: Any) -> None:
    apps.get_model("connected_services", "Continuity").objects.create(pk=1)


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0011_history_at_scale"),
    ]

    operations = [
        migrations.CreateModel(
            name="Continuity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="call",
            name="grant_id",
            field=models.UUIDField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="restored_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="run_id",
            field=models.UUIDField(blank=True, null=True),
        ),
        migrations.RunPython(mark_as_continuous, migrations.RunPython.noop),
    ]
