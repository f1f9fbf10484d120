"""How long a step waits, in milliseconds. docs/waits.md explains these."""

SECOND = 1000

DELAY = SECOND
APPROVAL = 3600 * SECOND
INPUT = 1800 * SECOND
# Also how long a signal is waited for when its step names no timeout.
LONGEST_WAIT = 30 * 86_400 * SECOND
