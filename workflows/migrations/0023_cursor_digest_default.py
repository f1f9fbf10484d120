from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workflows", "0022_retries")]

    operations = [
        # The column does not change, but SQLite would rebuild the table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="steprun",
                    name="cursor_digest",
                    field=models.CharField(blank=True, db_default="", default="", max_length=32),
                )
            ]
        )
    ]
