import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0008_call_cited_skill"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pace",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("next_turn_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("kept_until", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="call",
            name="turn_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
