import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0005_restores"),
    ]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="invoker",
            field=models.CharField(max_length=255),
        ),
        migrations.AlterField(
            model_name="run",
            name="workflow",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="workflows.workflow",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["invoker", "-created_at"], name="workflows_r_invoker_76c06b_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["workflow", "-created_at"], name="workflows_r_workflo_ffbb31_idx"
            ),
        ),
    ]
