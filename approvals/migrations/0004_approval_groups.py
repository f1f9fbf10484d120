from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0003_check_path_patterns"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="group",
            field=models.CharField(blank=True, db_index=True, max_length=64),
        ),
        migrations.AddField(
            model_name="approval",
            name="leads_group",
            field=models.BooleanField(default=False),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                condition=models.Q(("leads_group", True), ("status", "pending")),
                fields=("group",),
                name="one_notice_per_group",
            ),
        ),
    ]
