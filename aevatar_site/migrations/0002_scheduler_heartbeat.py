from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("aevatar_site", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SchedulerHeartbeat",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
