from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0009_any_change_and_account_names"),
        ("connected_services", "0019_callers_seen_so_far"),
    ]

    operations = [
        migrations.AddField(
            model_name="auditevent",
            name="after",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="before",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="blocked_after",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="call",
            name="blocked_by",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="operationprofile",
            name="account_name",
            field=models.TextField(blank=True, db_default="", default="", editable=False),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("blocked_by", ""), _negated=True),
                fields=["owner", "-created_at"],
                name="blocked_calls",
            ),
        ),
    ]
