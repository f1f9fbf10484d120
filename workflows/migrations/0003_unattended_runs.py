import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0009_unattended_runs"),
        ("workflows", "0002_errors_in_the_vault"),
    ]

    operations = [
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("person", models.CharField(max_length=255)),
                ("type", models.CharField(max_length=64)),
                ("title", models.TextField()),
                ("path", models.TextField()),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="mode",
            field=models.CharField(
                choices=[
                    ("interactive", "Interactive"),
                    ("durable", "Scheduled"),
                    ("rehearsal", "Rehearsal"),
                ],
                default="interactive",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="steprun",
            name="is_reducer",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="steprun",
            name="turn_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="steprun",
            name="worker",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AlterField(
            model_name="steprun",
            name="pause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("awaiting_tool_approval", "Waiting for approval"),
                    ("authorization_required", "Waiting for its invoker to resume it"),
                    ("awaiting_reconciliation", "Waiting for an uncertain write to be resolved"),
                    ("awaiting_human_approval", "Waiting for a yes or a no"),
                    ("awaiting_human_input", "Waiting for an answer"),
                    ("awaiting_signal", "Waiting for a signal"),
                ],
                max_length=32,
            ),
        ),
        migrations.CreateModel(
            name="EarlySignal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("step_label", models.TextField(blank=True)),
                ("payload_ref", models.CharField(max_length=32)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="early_signals",
                        to="workflows.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="RunEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name_ref", models.CharField(max_length=32)),
                ("payload_ref", models.CharField(blank=True, max_length=32)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="workflows.run",
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workflows.steprun",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="RunFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("ChatInput", "Uploaded"),
                            ("ConnectedServiceResource", "Downloaded"),
                        ],
                        max_length=32,
                    ),
                ),
                ("size", models.PositiveBigIntegerField()),
                ("details_ref", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="workflows.run",
                    ),
                ),
                (
                    "stored",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connected_services.storedfile",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("schedule_id", models.CharField(max_length=128)),
                ("display_name", models.CharField(max_length=200)),
                ("creator", models.CharField(db_index=True, max_length=255)),
                ("confirmed_writes", models.JSONField()),
                ("cron", models.CharField(blank=True, max_length=255)),
                ("one_shot_at", models.DateTimeField(blank=True, null=True)),
                ("time_zone", models.CharField(max_length=64)),
                ("enabled", models.BooleanField(default=True)),
                ("next_fire_at", models.DateTimeField(blank=True, null=True)),
                ("due_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("finding_code", models.CharField(blank=True, max_length=96)),
                ("finding_message", models.TextField(blank=True)),
                ("finding_binding_id", models.UUIDField(blank=True, null=True)),
                ("outage", models.TextField(blank=True)),
                ("told_code", models.CharField(blank=True, max_length=96)),
                ("version", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now_add=True)),
                (
                    "confirmed_revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workflows.revision",
                    ),
                ),
                (
                    "last_run",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="workflows.run",
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="workflows.workflow",
                    ),
                ),
            ],
            options={
                "ordering": ["display_name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField()),
                ("is_manual", models.BooleanField(default=False)),
                ("skip_code", models.CharField(blank=True, max_length=96)),
                ("skip_message", models.TextField(blank=True)),
                ("count", models.PositiveIntegerField(default=1)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="firing",
                        to="workflows.run",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="firings",
                        to="workflows.schedule",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="ScheduleKey",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("service_ids", models.JSONField()),
                ("schedule_name", models.CharField(max_length=200)),
                ("owner", models.CharField(db_index=True, max_length=255)),
                ("nyxid_id", models.CharField(blank=True, max_length=255)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("minting", "Minting"),
                            ("active", "Active"),
                            ("revocation_pending", "Revocation Pending"),
                            ("ended", "Ended"),
                        ],
                        default="minting",
                        max_length=24,
                    ),
                ),
                ("due_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "schedule",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="keys",
                        to="workflows.schedule",
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedule_keys",
                        to="workflows.workflow",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tries", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("awaiting_tool_approval", "Waiting for approval"),
                            ("authorization_required", "Waiting for its invoker to resume it"),
                            (
                                "awaiting_reconciliation",
                                "Waiting for an uncertain write to be resolved",
                            ),
                            ("awaiting_human_approval", "Waiting for a yes or a no"),
                            ("awaiting_human_input", "Waiting for an answer"),
                            ("awaiting_signal", "Waiting for a signal"),
                        ],
                        max_length=32,
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=255)),
                ("prompt_ref", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("answered", "Answered"), ("declined", "Declined")],
                        max_length=16,
                    ),
                ),
                ("answer_ref", models.CharField(blank=True, max_length=32)),
                ("answered_by", models.CharField(blank=True, max_length=255)),
                (
                    "step",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="workflows.steprun",
                    ),
                ),
            ],
            options={
                "ordering": ["step", "tries"],
                "constraints": [
                    models.UniqueConstraint(fields=("step", "tries"), name="one_question")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(
                fields=("workflow", "schedule_id"), name="one_schedule_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("cron", ""), ("one_shot_at__isnull", False)),
                    models.Q(models.Q(("cron", ""), _negated=True), ("one_shot_at", None)),
                    _connector="OR",
                ),
                name="cron_or_one_shot",
            ),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_manual", False), ("run__isnull", False)),
                fields=("schedule", "due_at"),
                name="one_run_per_firing",
            ),
        ),
        migrations.AddConstraint(
            model_name="schedulekey",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "active")), fields=("schedule",), name="one_active_key"
            ),
        ),
    ]
