from django.db import migrations, models

import approvals.models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0002_ask_before_deleting"),
    ]

    operations = [
        migrations.AlterField(
            model_name="rule",
            name="path_pattern",
            field=models.CharField(
                blank=True,
                help_text="Such as /repos/*/issues. A * matches anything, slashes included.",
                max_length=512,
                validators=[approvals.models.validate_path_pattern],
            ),
        ),
    ]
