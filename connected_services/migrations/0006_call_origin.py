from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0004_approval_groups"),
        ("connected_services", "0005_sign_in"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="call",
            name="one_unresolved_write",
        ),
        migrations.AddField(
            model_name="call",
            name="origin",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("is_read", False),
                    (
                        "status__in",
                        [
                            "pending",
                            "approval_required",
                            "authorization_required",
                            "running",
                            "uncertain",
                        ],
                    ),
                    ("origin", ""),
                    ("repeat_of", None),
                ),
                fields=("request_digest",),
                name="one_unresolved_write",
            ),
        ),
    ]
