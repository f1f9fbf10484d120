"""The site's first rule. Operators may edit or delete it."""

from typing import Any

from django.db import migrations


def add_rule(apps: Any, schema_editor: Any) -> None:
    rules = apps.get_model("approvals", "Rule").objects
    rules.create(level="site", position=1, risk="destructive", decision="ask")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]
    operations = [migrations.RunPython(add_rule, migrations.RunPython.noop)]
