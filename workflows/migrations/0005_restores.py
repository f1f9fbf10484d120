from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0004_unfinished_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="binding",
            name="is_restored",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="is_restored",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
