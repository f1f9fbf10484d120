from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0003_shipped_profiles"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="unclear_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
