"""A run's or a step's error as its page shows it, with a service's own words set apart."""

import re

from django.db.models import Q
from django.utils.html import format_html
from django.utils.safestring import SafeString

from console.framework.names import AccountNames
from console.framework.quoting import service_text
from console.framework.readable import visible
from workflows.models import Run

# See `tool_failure`. A fan-out or a parent workflow puts its own words in front.
_TOOL_FAILURE = re.compile(r"(.*?tool '[^']*' execution failed: ([^\s:]+): )(.*)", re.DOTALL)
_PROGRAM_FAILURE = re.compile(r"(The program exited with -?\d+\. )(.+)", re.DOTALL)


def shown(run: Run, error: str, accounts: AccountNames) -> SafeString:
    if failure := _TOOL_FAILURE.fullmatch(error):
        ours, code, message = failure.groups()
        # By the code, since the call's own copy of the message may have expired before the run's.
        quoting = Q(call__error_code=code, call__error_message_untrusted=True)
        if run.steps.filter(quoting).exists():
            return format_html("{}{}", visible(ours), service_text(message))
        if program := _PROGRAM_FAILURE.fullmatch(message):
            said = service_text(program[2], "The program")
            return format_html("{}{}", visible(ours + program[1]), said)
    return visible(accounts.in_text(error))
