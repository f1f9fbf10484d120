from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0008_approval_summary"),
    ]

    operations = [
        migrations.AddField(
            model_name="approver",
            name="account_name",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="What the pages call that account.",
                max_length=255,
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="account_name",
            field=models.TextField(blank=True, db_default="", default="", editable=False),
        ),
        migrations.AlterField(
            model_name="rule",
            name="risk",
            field=models.CharField(
                blank=True,
                choices=[
                    ("read_only", "Only reads"),
                    ("write", "Changes data"),
                    ("destructive", "Deletes data"),
                    ("any_change", "Any change"),
                ],
                max_length=16,
            ),
        ),
    ]
