from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0012_restores"),
    ]

    operations = [
        migrations.AddField(
            model_name="operationprofile",
            name="brackets_lists",
            field=models.BooleanField(
                blank=True, help_text="In a form, a list is sent as name[]=a&name[]=b.", null=True
            ),
        ),
        migrations.AddField(
            model_name="operationprofile",
            name="identifiers",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="What else a receipt gives: names such as key, or pointers such as /data/id.",
            ),
        ),
        migrations.AddField(
            model_name="operationprofile",
            name="risk",
            field=models.CharField(
                blank=True,
                choices=[("write", "Changes data"), ("destructive", "Deletes data")],
                help_text="The least risk that these requests have. No other profile can lower it.",
                max_length=16,
            ),
        ),
    ]
