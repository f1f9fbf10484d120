import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0006_call_origin"),
        ("workflows", "0001_initial"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="run",
            name="error",
        ),
        migrations.RemoveField(
            model_name="steprun",
            name="error",
        ),
        migrations.AddField(
            model_name="run",
            name="error_ref",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="steprun",
            name="error_ref",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AlterField(
            model_name="steprun",
            name="call",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="connected_services.call",
            ),
        ),
    ]
