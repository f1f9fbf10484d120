"""List the callers that have already made calls, so that they can be named and paused at once."""

from typing import Any

from django.conf import settings
from django.db import migrations
from django.db.models import Min


def add_callers(apps: Any, schema_editor: Any) -> None:
    Agent = apps.get_model("connected_services", "Agent")
    trusted = (c if c == "first-party" else f"client:{c}" for c in settings.TRUSTED_CLIENTS)
    # A run's caller may be a schedule's key, which is no agent.
    calls = apps.get_model("connected_services", "Call").objects.filter(run_id=None, origin="")
    callers = calls.exclude(caller__in=["browser", *trusted]).order_by().values("owner", "caller")
    Agent.objects.bulk_create(
        Agent(owner=row["owner"], caller=row["caller"], created_at=row["first"])
        for row in callers.annotate(first=Min("created_at"))
    )


class Migration(migrations.Migration):
    dependencies = [("connected_services", "0018_agents")]

    operations = [migrations.RunPython(add_callers, migrations.RunPython.noop)]
