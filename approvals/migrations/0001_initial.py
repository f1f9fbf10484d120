import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Contact",
            fields=[
                ("subject", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("name", models.CharField(blank=True, max_length=255)),
                ("email", models.CharField(blank=True, max_length=255)),
            ],
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("call_id", models.UUIDField(db_index=True)),
                ("digest", models.CharField(max_length=96)),
                ("owner", models.CharField(max_length=255)),
                ("owner_decides", models.BooleanField()),
                ("requester", models.CharField(max_length=320)),
                ("account", models.CharField(max_length=512)),
                ("action", models.CharField(max_length=255)),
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
                ("why", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decided_by", models.CharField(blank=True, max_length=255)),
                ("reason", models.CharField(blank=True, max_length=256)),
                ("notify_at", models.DateTimeField(blank=True, null=True)),
                ("notify_attempts", models.PositiveSmallIntegerField(default=0)),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(
                        fields=["owner", "-created_at"], name="approvals_a_owner_7fdf2d_idx"
                    ),
                    models.Index(
                        fields=["status", "expires_at"], name="approvals_a_status_5e60dd_idx"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Approver",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "account",
                    models.CharField(
                        help_text="The NyxID subject of the organisation or service account.",
                        max_length=255,
                    ),
                ),
                (
                    "person",
                    models.CharField(help_text="The approver's NyxID subject.", max_length=255),
                ),
            ],
            options={
                "ordering": ["account", "person"],
                "constraints": [
                    models.UniqueConstraint(fields=("account", "person"), name="approver_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "level",
                    models.CharField(
                        choices=[
                            ("site", "The whole site"),
                            ("organisation", "An organisation's services"),
                            ("owner", "My own calls"),
                        ],
                        default="owner",
                        max_length=16,
                        verbose_name="applies to",
                    ),
                ),
                ("holder", models.CharField(blank=True, max_length=255)),
                (
                    "position",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In each list the first matching rule counts. Empty puts it last.",
                    ),
                ),
                (
                    "decision",
                    models.CharField(
                        choices=[("allow", "Allow"), ("ask", "Ask"), ("deny", "Deny")], max_length=8
                    ),
                ),
                (
                    "user_service_id",
                    models.CharField(blank=True, help_text="One exact account.", max_length=255),
                ),
                (
                    "catalog_slug",
                    models.CharField(
                        blank=True,
                        help_text="Every account of one service, such as api-github.",
                        max_length=255,
                    ),
                ),
                ("methods", models.JSONField(blank=True, default=list)),
                (
                    "path_pattern",
                    models.CharField(
                        blank=True,
                        help_text="Such as /repos/*/issues. A * matches anything, slashes included.",
                        max_length=512,
                    ),
                ),
                (
                    "risk",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("read_only", "Only reads"),
                            ("write", "Changes data"),
                            ("destructive", "Deletes data"),
                        ],
                        max_length=16,
                    ),
                ),
                ("tool_set", models.CharField(blank=True, max_length=32)),
                (
                    "caller",
                    models.CharField(
                        blank=True, help_text="One agent, as GET /api/me names it.", max_length=255
                    ),
                ),
            ],
            options={
                "ordering": ["level", "holder", "position", "id"],
                "indexes": [
                    models.Index(fields=["level", "holder"], name="approvals_r_level_dbf831_idx")
                ],
            },
        ),
    ]
