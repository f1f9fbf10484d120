import json

_SCRIPT = """
import io, json
from django.core.management import call_command
printed = [io.StringIO() for _ in {commands}]
for command, output in zip({commands}, printed):
    call_command(*command, stdout=output)
print(json.dumps([output.getvalue() for output in printed]))
"""


def run_together(stack, *commands):
    """What each `aevatar` command prints. One process runs them all: starting one takes long."""
    script = _SCRIPT.format(commands=[list(map(str, command)) for command in commands])
    return json.loads(stack.manage("shell", "--no-imports", "--command", script))
