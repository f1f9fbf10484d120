"""This app's limits. docs/reference/limits.md explains them."""

from datetime import timedelta

from foundation.limits import KIB, MIB

# What a client sends, and gets back
PROMPT_CHARS = 64 * KIB
READINESS_CAPABILITIES = 100
CONVERSATIONS_PER_PAGE = 50
TURNS_PER_PAGE = 20

# One turn
ROUNDS = 24
REPEATED_ROUNDS = 4
TURN_TOKENS = 500_000
HISTORY_TURNS = 50
TOOLS = 8
TOOL_SCHEMA_BYTES = 48 * KIB
CALLS_PER_ROUND = 16
TOOL_RESULT_BYTES = 64 * KIB

# One answer of the model. Streaming wraps each few characters in some 250 bytes.
ANSWER_STREAM_BYTES = 16 * MIB
ANSWER_TIMEOUT = timedelta(minutes=5)
MODEL_ATTEMPTS = 3
MODEL_RETRY_PAUSE = timedelta(seconds=2)

# Progress
PROGRESS_INTERVAL = timedelta(seconds=1)
PROGRESS_BYTES = 64 * KIB
PROGRESS_QUEUE = 32

# Deadlines
TURN_LEASE = timedelta(seconds=30)
LOST_WORKERS = 3
CALL_RESUMES = 2
PLAN_LIFETIME = timedelta(hours=1)
TURN_PATIENCE = timedelta(hours=24)

# Channels' limits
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
