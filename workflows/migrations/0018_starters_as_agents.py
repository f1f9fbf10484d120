import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0023_unattended_agents"),
        ("workflows", "0017_triggers"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="agent",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="connected_services.agent",
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="agent",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="connected_services.agent",
            ),
        ),
    ]
