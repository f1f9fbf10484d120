"""Tallies were kept by bars in UTC. The scheduler counts the last month again, in finer ones."""

from datetime import timedelta
from typing import Any

from django.db import migrations
from django.db.models import Min
from django.utils import timezone


def recount(apps: Any, schema_editor: Any) -> None:
    events, tallies, marks = (
        apps.get_model("connected_services", name).objects
        for name in ("AuditEvent", "Tally", "TallyMark")
    )
    tallies.all().delete()
    recent = events.filter(created_at__gte=timezone.now() - timedelta(days=31))
    if first := recent.aggregate(first=Min("id"))["first"]:
        marks.update_or_create(pk=1, defaults={"event_id": first - 1})


class Migration(migrations.Migration):
    dependencies = [
        ("console", "0001_initial"),
        ("connected_services", "0020_blocked_calls_and_edits"),
    ]
    operations = [migrations.RunPython(recount, migrations.RunPython.noop)]
