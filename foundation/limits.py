"""The limits that every package shares.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

KIB = 1024
MIB = 1024 * KIB

# Every request

# Nesting of a request's JSON.
ARGUMENT_DEPTH = 64
# An id, a slug or an idempotency key.
IDENTIFIER_CHARS = 255
# One caller's share of a web process's reads, waits and streams, and of a worker's threads.
SLOTS_PER_CALLER = 256
# Rules, patterns and conditions that a process keeps parsed. Any more are parsed again.
CACHED_RECORDS = 4096
# Open streams in one web process. More get 429, and nothing starts.
OPEN_STREAMS = 384
# A stream's lifetime.
STREAM_LIFETIME = timedelta(hours=1)
# The time between its keep-alives.
STREAM_KEEPALIVE = timedelta(seconds=5)

# Background work

# Until a lost message is queued again.
REDELIVERY = timedelta(seconds=10)
# Rows that one sweep takes.
SWEEP_BATCH = 500
# Threads of a web process for work that a page has stopped waiting for.
BACKGROUND_THREADS = 32
# Seconds between attempts to save while the database is down.
SAVE_RETRY_PAUSE = 0.5
