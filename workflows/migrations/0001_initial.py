import uuid

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("connected_services", "0006_call_origin"),
    ]

    operations = [
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content_hash", models.CharField(max_length=96)),
                ("name", models.CharField(max_length=255)),
                ("yaml", models.TextField()),
                ("inline_yamls", models.JSONField(blank=True, default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Binding",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("alias", models.CharField(blank=True, max_length=128)),
                ("draft_version", models.PositiveIntegerField()),
                ("bound_by", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bindings",
                        to="workflows.revision",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Scope",
            fields=[
                (
                    "id",
                    models.CharField(
                        editable=False, max_length=128, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("personal_for", models.CharField(blank=True, editable=False, max_length=255)),
            ],
            options={
                "ordering": ["name", "id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("personal_for", ""), _negated=True),
                        fields=("personal_for",),
                        name="one_personal_scope",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "team_id",
                    models.CharField(
                        max_length=128,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9_.-]{0,127}\\Z",
                                "Use up to 128 letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="teams",
                        to="workflows.scope",
                    ),
                ),
            ],
            options={
                "ordering": ["scope", "id"],
            },
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("member_id", models.CharField(max_length=128)),
                ("workflow_id", models.CharField(max_length=128)),
                ("published_service_id", models.CharField(blank=True, max_length=128)),
                ("name", models.CharField(max_length=200)),
                ("version", models.PositiveIntegerField(default=0)),
                ("binding_requested_by", models.CharField(blank=True, max_length=255)),
                ("binding_requested_at", models.DateTimeField(blank=True, null=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "binding",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workflows.binding",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="workflows",
                        to="workflows.scope",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="workflows",
                        to="workflows.team",
                    ),
                ),
            ],
            options={
                "ordering": ["-updated_at"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("invoker", models.CharField(db_index=True, max_length=255)),
                ("caller", models.CharField(max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("stopped", "Stopped"),
                        ],
                        default="running",
                        max_length=16,
                    ),
                ),
                ("input_ref", models.CharField(max_length=32)),
                ("output_ref", models.CharField(blank=True, max_length=32)),
                ("error_code", models.CharField(blank=True, max_length=96)),
                ("error", models.TextField(blank=True)),
                ("state_version", models.PositiveIntegerField(default=0)),
                ("step_count", models.PositiveIntegerField(default=0)),
                ("stored_bytes", models.PositiveBigIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("nudged_at", models.DateTimeField(auto_now_add=True)),
                (
                    "binding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="workflows.binding",
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="workflows.workflow",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddField(
            model_name="revision",
            name="workflow",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="revisions",
                to="workflows.workflow",
            ),
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("yaml", models.TextField(blank=True)),
                ("inline_yamls", models.JSONField(blank=True, default=dict)),
                ("layout", models.JSONField(blank=True, null=True)),
                ("author", models.CharField(max_length=255)),
                ("author_agent", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="workflows.workflow",
                    ),
                ),
            ],
            options={
                "ordering": ["-version"],
            },
        ),
        migrations.CreateModel(
            name="BoundCallSite",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("call_site_id", models.CharField(max_length=512)),
                ("proof", models.BinaryField()),
                ("grant", models.BinaryField()),
                ("seal", models.CharField(max_length=96)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_by", models.CharField(blank=True, max_length=255)),
                (
                    "binding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="call_sites",
                        to="workflows.binding",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("binding", "call_site_id"), name="one_proof_per_site"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        db_index=True, help_text="Their NyxID subject.", max_length=255
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("runner", "Runner"),
                            ("author", "Author"),
                            ("binder", "Binder"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="workflows.scope",
                    ),
                ),
            ],
            options={
                "ordering": ["scope", "subject"],
                "constraints": [
                    models.UniqueConstraint(fields=("scope", "subject"), name="one_role")
                ],
            },
        ),
        migrations.CreateModel(
            name="StepRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("round", models.PositiveIntegerField(default=0)),
                ("index", models.PositiveIntegerField(default=0)),
                ("workflow_name", models.CharField(max_length=255)),
                ("step_id", models.CharField(max_length=255)),
                ("step_type", models.CharField(max_length=64)),
                ("label", models.TextField()),
                ("nesting", models.PositiveSmallIntegerField(default=0)),
                ("call_depth", models.PositiveSmallIntegerField(default=0)),
                ("fan_out_id", models.PositiveBigIntegerField(blank=True, null=True)),
                ("concurrency", models.PositiveSmallIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("ready", "Ready"),
                            ("waiting", "Waiting"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="ready",
                        max_length=16,
                    ),
                ),
                (
                    "pause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("awaiting_tool_approval", "Waiting for approval"),
                            ("authorization_required", "Waiting for its invoker to resume it"),
                            (
                                "awaiting_reconciliation",
                                "Waiting for an uncertain write to be resolved",
                            ),
                        ],
                        max_length=32,
                    ),
                ),
                ("input_ref", models.CharField(max_length=32)),
                ("output_ref", models.CharField(blank=True, max_length=32)),
                ("branch_key", models.TextField(blank=True)),
                ("assigns", models.TextField(blank=True)),
                ("error_code", models.CharField(blank=True, max_length=96)),
                ("error", models.TextField(blank=True)),
                ("is_final", models.BooleanField(default=False)),
                ("wrote", models.BooleanField(default=False)),
                ("attempt", models.PositiveSmallIntegerField(default=1)),
                ("tries", models.PositiveIntegerField(default=1)),
                ("setbacks", models.PositiveSmallIntegerField(default=0)),
                ("claims", models.PositiveSmallIntegerField(default=0)),
                ("version", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("timeout_ms", models.PositiveIntegerField(blank=True, null=True)),
                ("timeout_at", models.DateTimeField(blank=True, null=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "call",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="connected_services.call",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="workflows.steprun",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="workflows.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [
                    models.Index(
                        fields=["parent", "status", "index"], name="workflows_s_parent__5ba4b6_idx"
                    ),
                    models.Index(fields=["run", "step_id"], name="workflows_s_run_id_c1ba68_idx"),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["run", "due_at"],
                        name="due_steps",
                    ),
                    models.Index(
                        condition=models.Q(("pause", ""), _negated=True),
                        fields=["run"],
                        name="paused_steps",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(fields=("scope", "team_id"), name="one_team_per_id"),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(
                fields=("scope", "member_id"), name="one_member_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(
                fields=("scope", "workflow_id"), name="one_workflow_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                fields=("workflow", "content_hash"), name="one_revision"
            ),
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(
                fields=("workflow", "version"), name="one_draft_per_version"
            ),
        ),
    ]
