"""The limits that every package shares. docs/reference/limits.md explains them."""

from datetime import timedelta

KIB = 1024
MIB = 1024 * KIB

ARGUMENT_DEPTH = 64
IDENTIFIER_CHARS = 255

# Threads of one web process
SLOTS_PER_CALLER = 256
OPEN_STREAMS = 384
STREAM_LIFETIME = timedelta(hours=1)
STREAM_KEEPALIVE = timedelta(seconds=5)

# Background work
REDELIVERY = timedelta(seconds=10)
SWEEP_BATCH = 500
# In seconds.
SAVE_RETRY_PAUSE = 0.5
