from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0009_tell_of_broad_profiles"),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="is_by_studio_agent",
            field=models.BooleanField(db_default=False),
        ),
    ]
