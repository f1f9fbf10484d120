"""Give each schedule an agent. One that has run keeps that caller id, which rules may name."""

from typing import Any

from django.db import migrations

NAME_CHARS = 80


def add_agents(apps: Any, schema_editor: Any) -> None:
    agents = apps.get_model("connected_services", "Agent").objects
    paused = set(apps.get_model("connected_services", "OwnerPause").objects.values_list("pk"))
    for noun in ("schedule", "trigger"):
        for starter in apps.get_model("workflows", noun).objects.all():
            run, owner = getattr(starter, "last_run", None), starter.creator
            caller = run.caller if run else f"{noun}:{starter.pk}"
            agent, _ = agents.get_or_create(owner=owner, caller=caller)
            name = " ".join(f"{noun.capitalize()} {starter.display_name}".split())[:NAME_CHARS]
            if any(each.name.lower() == name.lower() for each in agents.filter(owner=owner)):
                name = f"{name[: NAME_CHARS - 11]} ({str(starter.pk)[:8]})"
            agent.name, agent.is_unattended, agent.created_at = name, True, starter.created_at
            if (owner,) in paused:
                agent.paused_at, agent.paused_with_all = starter.created_at, True
            agent.save()
            starter.agent = agent
            starter.save(update_fields=["agent"])


class Migration(migrations.Migration):
    dependencies = [("workflows", "0018_starters_as_agents")]

    operations = [migrations.RunPython(add_agents, migrations.RunPython.noop)]
