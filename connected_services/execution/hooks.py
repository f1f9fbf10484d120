"""Hooks through which a higher package takes part in the calls that it makes."""

from connected_services.models import Call
from foundation.hooks import Hook

# Runs before a new write is accepted, and may raise a Refusal.
accepting_write: Hook[[Call], None] = Hook()
# Runs before a queued call is sent. False defers the call, and a Refusal ends it.
may_send: Hook[[Call], bool] = Hook()
# Runs in each transaction that changes a call that has been queued.
call_changed: Hook[[Call], None] = Hook()
