from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0005_approval_risk_words"),
        ("connected_services", "0010_audit_chain_and_restores"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.CharField(max_length=255)),
                ("period", models.CharField(max_length=8)),
                ("start", models.DateTimeField()),
                ("counts", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="TallyMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="auditevent",
            name="connected_s_owner_18af5d_idx",
        ),
        migrations.RemoveIndex(
            model_name="call",
            name="writes",
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(
                fields=["owner", "-created_at"], name="connected_s_owner_c74dcd_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(
                    ("queued_at__isnull", False),
                    models.Q(
                        models.Q(("status", "pending")),
                        models.Q(("status", "approval_required")),
                        models.Q(("status", "authorization_required")),
                        models.Q(("status", "running")),
                        models.Q(("status", "uncertain")),
                        _connector="OR",
                    ),
                ),
                fields=["owner", "-created_at"],
                name="under_way",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("resource_id", ""), _negated=True),
                fields=["owner", "resource_id", "-created_at"],
                name="named_records",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("is_read", False)),
                fields=["request_digest", "status", "origin", "-created_at"],
                name="identical_writes",
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("owner", "period", "start"), name="one_tally_per_bar"
            ),
        ),
    ]
