import uuid

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import connected_services.models.profile


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="OperationProfile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.CharField(blank=True, db_index=True, max_length=255)),
                ("name", models.CharField(max_length=80)),
                (
                    "user_service_id",
                    models.CharField(blank=True, help_text="One exact account.", max_length=255),
                ),
                (
                    "catalog_slug",
                    models.CharField(
                        blank=True,
                        help_text="Every account of a service. * matches anything.",
                        max_length=255,
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("GET", "GET"),
                            ("HEAD", "HEAD"),
                            ("OPTIONS", "OPTIONS"),
                            ("POST", "POST"),
                            ("PUT", "PUT"),
                            ("PATCH", "PATCH"),
                            ("DELETE", "DELETE"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "path",
                    models.CharField(
                        default="*",
                        help_text="Such as /issues/{id}/comments. A * matches anything, slashes included.",
                        max_length=512,
                        validators=[connected_services.models.profile.validate_path_pattern],
                    ),
                ),
                (
                    "only_reads",
                    models.BooleanField(
                        default=False,
                        help_text="This POST changes nothing, so the agent gets its answer.",
                    ),
                ),
                (
                    "succeeded_when",
                    models.CharField(
                        blank=True,
                        help_text="True of a 2xx body that really is a success, such as ok == `true`.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "refused_when",
                    models.CharField(
                        blank=True,
                        help_text="True of a failed body that proves nothing changed. Empty: every failure proves it.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "resource_id_pointer",
                    models.CharField(
                        blank=True,
                        help_text="Where the answer holds the new id. Empty means /id.",
                        max_length=255,
                        validators=[connected_services.models.profile.validate_pointer],
                    ),
                ),
                (
                    "read_back_path",
                    models.CharField(
                        blank=True,
                        help_text="What to GET after an unclear write. It may use the path's {placeholders}.",
                        max_length=512,
                    ),
                ),
                (
                    "read_back_query",
                    models.JSONField(blank=True, default=dict, help_text="Fixed parameters."),
                ),
                (
                    "key_parameter",
                    models.CharField(
                        blank=True,
                        help_text="A parameter that filters by idempotency key.",
                        max_length=128,
                    ),
                ),
                (
                    "records",
                    models.CharField(
                        blank=True,
                        help_text="The list of records in the answer, such as items. For one record: [@].",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "marker",
                    models.CharField(
                        blank=True,
                        help_text="The field of a record that shows which call made it.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "marker_source",
                    models.CharField(
                        blank=True,
                        help_text="Where the write's body holds that value. Empty: it is the idempotency key we sent.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "record_created_at",
                    models.CharField(
                        blank=True,
                        help_text="A record's ISO 8601 time, which rules out older records with that value.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "record_id",
                    models.CharField(
                        blank=True,
                        default="id",
                        help_text="A record's id.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "complete_when",
                    models.CharField(
                        blank=True,
                        help_text="True of the list's last page, such as has_more == `false`.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "next_page",
                    models.CharField(
                        blank=True,
                        help_text="The token for the next page.",
                        max_length=1024,
                        validators=[connected_services.models.profile.validate_expression],
                    ),
                ),
                (
                    "page_parameter",
                    models.CharField(
                        blank=True, help_text="The parameter that takes that token.", max_length=128
                    ),
                ),
                (
                    "honours_idempotency_key",
                    models.BooleanField(
                        default=False, help_text="The provider acts once per Idempotency-Key."
                    ),
                ),
                (
                    "settles_after_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="No write lands later than this after we stop waiting.",
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(3600)],
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="VaultEntry",
            fields=[
                ("name", models.CharField(max_length=128, primary_key=True, serialize=False)),
                ("ciphertext", models.TextField()),
                ("expires_at", models.DateTimeField(db_index=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="time")),
                ("event", models.CharField(max_length=32)),
                ("owner", models.CharField(max_length=255)),
                ("caller", models.CharField(blank=True, max_length=255)),
                ("actor", models.CharField(blank=True, max_length=255)),
                ("target", models.CharField(blank=True, max_length=128)),
                ("call_id", models.UUIDField(blank=True, db_index=True, null=True)),
                ("user_service_id", models.CharField(blank=True, max_length=255)),
                ("service_slug", models.CharField(blank=True, max_length=255)),
                ("method", models.CharField(blank=True, max_length=8)),
                ("digest", models.CharField(blank=True, max_length=96)),
                ("outcome", models.CharField(blank=True, max_length=32)),
                ("effect", models.CharField(blank=True, max_length=32)),
                ("code", models.CharField(blank=True, max_length=96)),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["owner", "-id"], name="connected_s_owner_18af5d_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("owner", models.CharField(max_length=255)),
                ("caller", models.CharField(max_length=255)),
                ("tool_set", models.CharField(max_length=32)),
                ("user_service_id", models.CharField(max_length=255)),
                ("service_slug", models.CharField(max_length=255)),
                ("service_label", models.CharField(max_length=80)),
                ("operation_label", models.CharField(blank=True, max_length=80)),
                ("mode", models.CharField(max_length=16)),
                ("method", models.CharField(max_length=8)),
                ("path", models.TextField()),
                (
                    "risk",
                    models.CharField(
                        choices=[
                            ("read_only", "Only reads"),
                            ("write", "Changes data"),
                            ("destructive", "Deletes data"),
                        ],
                        max_length=16,
                    ),
                ),
                ("is_read", models.BooleanField()),
                ("selector_digest", models.CharField(max_length=96)),
                ("request_digest", models.CharField(max_length=96)),
                ("arguments_digest", models.CharField(max_length=96)),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("provider_key", models.CharField(blank=True, max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approval_required", "Approval Required"),
                            ("authorization_required", "Authorization Required"),
                            ("running", "Running"),
                            ("success", "Success"),
                            ("error", "Error"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("uncertain", "Uncertain"),
                            ("interrupted", "Interrupted"),
                        ],
                        max_length=32,
                    ),
                ),
                (
                    "effect",
                    models.CharField(
                        choices=[
                            ("not_started", "Not Started"),
                            ("may_have_changed", "May Have Changed"),
                            ("applied", "Applied"),
                            ("accepted", "Accepted"),
                            ("not_applied", "Not Applied"),
                        ],
                        max_length=32,
                    ),
                ),
                ("http_status", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("resource_id", models.CharField(blank=True, max_length=255)),
                ("error_code", models.CharField(blank=True, max_length=96)),
                ("error_message", models.TextField(blank=True)),
                ("error_message_untrusted", models.BooleanField(default=False)),
                ("next_action", models.TextField(blank=True)),
                ("retry_after", models.PositiveIntegerField(blank=True, null=True)),
                ("nyxid_approval_id", models.CharField(blank=True, max_length=255)),
                (
                    "read_back",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("applied", "Applied"),
                            ("not_applied", "Not Applied"),
                            ("unavailable", "Unavailable"),
                        ],
                        max_length=16,
                    ),
                ),
                ("resolved_by", models.CharField(blank=True, max_length=255)),
                ("version", models.PositiveIntegerField(default=0)),
                ("attempt", models.PositiveIntegerField(default=0)),
                ("setbacks", models.PositiveSmallIntegerField(default=0)),
                ("cancel_requested", models.BooleanField(default=False)),
                ("queued_at", models.DateTimeField(blank=True, null=True)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                (
                    "approval",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.approval",
                    ),
                ),
                (
                    "repeat_of",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="repeats",
                        to="connected_services.call",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(
                        fields=["owner", "-created_at"], name="connected_s_owner_3c7687_idx"
                    ),
                    models.Index(
                        condition=models.Q(("is_read", False)),
                        fields=["request_digest"],
                        name="writes",
                    ),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["due_at"],
                        name="due_calls",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("idempotency_key", ""), _negated=True),
                        fields=("owner", "caller", "idempotency_key"),
                        name="one_call_per_key",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(
                            ("is_read", False),
                            (
                                "status__in",
                                [
                                    "pending",
                                    "approval_required",
                                    "authorization_required",
                                    "running",
                                    "uncertain",
                                ],
                            ),
                            ("repeat_of", None),
                        ),
                        fields=("request_digest",),
                        name="one_unresolved_write",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(
                            ("is_read", False),
                            (
                                "status__in",
                                [
                                    "pending",
                                    "approval_required",
                                    "authorization_required",
                                    "running",
                                    "uncertain",
                                ],
                            ),
                            ("repeat_of__isnull", False),
                        ),
                        fields=("repeat_of",),
                        name="one_unresolved_repeat",
                    ),
                ],
            },
        ),
    ]
