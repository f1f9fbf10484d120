"""A turn's problem may quote the model's provider, so it joins the rest of what was said."""

import json
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import migrations


def move_problems(apps: Any, schema_editor: Any) -> None:
    entries = apps.get_model("connected_services", "VaultEntry").objects
    cipher = Fernet(settings.VAULT_KEYS[0])
    turns = apps.get_model("conversations", "Turn").objects.filter(problem__isnull=False)
    for turn in turns.iterator():
        entries.create(
            name=f"chat:{turn.conversation_id}:{turn.number}:problem",
            ciphertext=cipher.encrypt(json.dumps(turn.problem).encode()).decode(),
        )


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_channels")]

    operations = [
        migrations.RunPython(move_problems),
        migrations.RemoveField(model_name="turn", name="problem"),
    ]
