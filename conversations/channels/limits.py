"""Channels' limits. docs/channels.md explains them."""

from datetime import timedelta

from foundation.limits import KIB, MIB

# What comes in
CALLBACK_BYTES = MIB
CALLBACK_SKEW = timedelta(seconds=60)
INCOMING_CHARS = 16 * KIB
MESSAGES_PER_MINUTE = 20
WAITING_MESSAGES = 5
MESSAGE_PATIENCE = timedelta(hours=1)

# What goes out. Lengths are in UTF-16 units, as Telegram counts.
REPLY_UNITS = 4000
DISCORD_REPLY_UNITS = 2000
WRITE_LINES = 8
REPLY_ATTEMPTS = 8
REPLY_TOKEN_USE = timedelta(minutes=25)

# Links
LINK_STEP_LIFETIME = timedelta(minutes=10)
CODE_GUESSES = 5
SENDER_TOKEN_REUSE = timedelta(seconds=60)
# With one more exchange that times out, it is still well within a turn's lease.
EXCHANGE_PATIENCE = timedelta(seconds=3)
REVOCATION_PATIENCE = timedelta(days=7)

# Housekeeping
BOTS_PER_OWNER = 50
# Longer than any one thing that a worker does can take.
DIALOGUE_LEASE = timedelta(seconds=90)
MESSAGE_RETENTION = timedelta(days=7)
MESSAGES_SHOWN = 30
