from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0022_merge_spends_and_link"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="is_unattended",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
