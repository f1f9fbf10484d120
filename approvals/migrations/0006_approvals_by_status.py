from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0005_approval_risk_words"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                fields=["owner", "status", "-created_at"], name="approvals_a_owner_6a3089_idx"
            ),
        ),
    ]
