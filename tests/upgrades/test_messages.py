"""The migrations that move others' words from plain columns to the vault."""

import json
from contextlib import nullcontext

from tests.support import servers
from tests.support.stack import Stack

SCRIPT = """
import json
from datetime import timedelta
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from connected_services.execution import payloads
from connected_services.models import Call
from conversations import transcript
from conversations.models import Turn

before = [
    ("connected_services", "0015_identifiers_and_caller_files"),
    ("conversations", "0002_channels"),
]
old = MigrationExecutor(connection).migrate(before).apps.get_model
for status, days in [("error", 1), ("error", 30), ("uncertain", 30)]:
    old("connected_services.Call").objects.create(
        path=f"{status} {days}", status=status, is_read=False, http_status=400,
        effect="not_applied" if status == "error" else "may_have_changed",
        error_message="Said", error_message_untrusted=True,
        ended_at=timezone.now() - timedelta(days=days),
    )
conversation = old("conversations.Conversation").objects.create(updated_at=timezone.now())
conversation.turns.create(number=1, status="failed", problem={"message": "Said"})
conversation.turns.create(number=2, status="succeeded")
call_command("migrate", verbosity=0)

calls = {
    call.path: [call.error_message, payloads.message_of(call).text, call.service_refused]
    for call in Call.objects.all()
}
print(json.dumps([calls, [transcript.problem_of(turn) for turn in Turn.objects.all()]]))
"""


def test_what_is_still_kept_moves_and_the_rest_is_erased(backend, tmp_path):
    with servers.scratch_space() if backend == "postgresql" else nullcontext({}) as env:
        printed = Stack(tmp_path, None, env=env).manage("shell", "--no-imports", "-c", SCRIPT)

    calls, problems = json.loads(printed)
    assert calls == {
        "error 1": ["", "Said", True],
        "error 30": ["", "The service answered 400. Its message is no longer available.", True],
        "uncertain 30": ["", "Said", False],
    }
    assert problems == [{"message": "Said"}, None]
