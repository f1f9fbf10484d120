"""The site's first operation profiles. Operators may edit or delete them."""

from typing import Any

from django.db import migrations

LARK = {"succeeded_when": "code == null || code == `0`"}
TRACKER = {
    "catalog_slug": "demo-tracker",
    "method": "POST",
    "key_parameter": "request_key",
    "records": "items",
    "marker": "request_key",
    "complete_when": "has_more == `false`",
    "next_page": "next_cursor",
    "page_parameter": "cursor",
    "honours_idempotency_key": True,
}
PROFILES: list[dict[str, Any]] = [
    {"name": "Lark", "catalog_slug": "api-lark*", **LARK},
    {"name": "Feishu", "catalog_slug": "api-feishu*", **LARK},
    {
        "name": "Slack",
        "catalog_slug": "api-slack*",
        "succeeded_when": "ok == `true`",
        # After these errors, part of the operation may have succeeded.
        "refused_when": "ok == `false` && !contains(['fatal_error', 'internal_error'], error)",
    },
    {
        "name": "GraphQL",
        "method": "POST",
        "path": "*/graphql",
        "succeeded_when": "!errors",
        # Only an answer without `data` shows that execution never began.
        "refused_when": "!contains(keys(@), 'data')",
    },
    {"name": "Demo tracker: new issue", "path": "/issues", "read_back_path": "/issues", **TRACKER},
    {
        "name": "Demo tracker: new comment",
        "path": "/issues/{id}/comments",
        "read_back_path": "/issues/{id}/comments",
        **TRACKER,
    },
]


def add_profiles(apps: Any, schema_editor: Any) -> None:
    model = apps.get_model("connected_services", "OperationProfile")
    model.objects.bulk_create(model(**fields) for fields in PROFILES)


class Migration(migrations.Migration):
    dependencies = [("connected_services", "0002_append_only_audit")]
    operations = [migrations.RunPython(add_profiles, migrations.RunPython.noop)]
