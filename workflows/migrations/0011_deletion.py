from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0010_studio_agents_drafts"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="team",
            name="one_team_per_id",
        ),
        migrations.RemoveConstraint(
            model_name="workflow",
            name="one_member_per_id",
        ),
        migrations.RemoveConstraint(
            model_name="workflow",
            name="one_workflow_per_id",
        ),
        migrations.AddField(
            model_name="scope",
            name="deleted_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", editable=False, max_length=255),
        ),
        migrations.AddField(
            model_name="team",
            name="deleted_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="team",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", editable=False, max_length=255),
        ),
        migrations.AddField(
            model_name="workflow",
            name="deleted_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="workflow",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", editable=False, max_length=255),
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None)),
                fields=("scope", "team_id"),
                name="one_team_per_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None)),
                fields=("scope", "member_id"),
                name="one_member_per_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None)),
                fields=("scope", "workflow_id"),
                name="one_workflow_per_id",
            ),
        ),
    ]
