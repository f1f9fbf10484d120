"""Limits on drafts and runs. The language has its own. docs/limits.md explains them."""

from datetime import timedelta

from connected_services.limits import KIB, MIB

NAME_CHARS = 200
LAYOUT_BYTES = 256 * KIB
CHILD_WORKFLOWS = 32
CALL_SITES = 200
PREVIEW_CHARS = 240
ERROR_CHARS = 2000
CAPABILITIES = 50
CAPABILITIES_MAX = 200

# A `next` that points backwards must not run, or write, for ever.
STEPS_IN_SEQUENCE = 2500
STEPS_PER_RUN = 25_000
RUN_BYTES = 256 * MIB

# How long a worker has for one step before another takes it, and how often that may happen.
STEP_LEASE = timedelta(seconds=30)
STEP_CLAIMS = 5

OPEN_STREAMS = 16
STREAM_LIFETIME = timedelta(hours=1)
STREAM_KEEPALIVE = timedelta(seconds=5)
