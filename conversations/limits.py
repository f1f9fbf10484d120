"""The limits of conversations and chat bots.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

from foundation.limits import KIB, MIB

# Chat requests

# A prompt, or the instructions of a waiting steer.
PROMPT_CHARS = 64 * KIB
# `readinessCapabilities` in a request.
READINESS_CAPABILITIES = 100
# Conversations on a page.
CONVERSATIONS_PER_PAGE = 50
# Turns on a page of a transcript.
TURNS_PER_PAGE = 20

# One turn

# Rounds.
ROUNDS = 24
# Rounds in a row that only repeat earlier calls.
REPEATED_ROUNDS = 4
# Tokens, read and written, after which no round begins.
TURN_TOKENS = 500_000
# Earlier turns that the model is shown.
HISTORY_TURNS = 50
# Tools offered.
TOOLS = 8
# Their definitions.
TOOL_SCHEMA_BYTES = 48 * KIB
# Tool calls in a round.
CALLS_PER_ROUND = 16
# One tool result.
TOOL_RESULT_BYTES = 64 * KIB
# One answer on the wire, where each few characters take some 250 bytes.
ANSWER_STREAM_BYTES = 16 * MIB
# The time for one answer.
ANSWER_TIMEOUT = timedelta(minutes=5)
# Attempts at an answer after an outage or a broken stream.
MODEL_ATTEMPTS = 5
# The first pause between them. It doubles, and up to a quarter is added at random.
MODEL_RETRY_PAUSE = timedelta(seconds=2)
# An answer that is laid out as Markdown. A longer one is shown as it was written.
MARKDOWN_CHARS = 32 * KIB
# How long streamed text is buffered.
PROGRESS_INTERVAL = timedelta(seconds=1)
# How much is buffered.
PROGRESS_BYTES = 64 * KIB
# Pieces read ahead from the model.
PROGRESS_QUEUE = 32
# A worker's lease on a turn.
TURN_LEASE = timedelta(seconds=30)
# Workers that a turn may lose.
LOST_WORKERS = 3
# Times that a parked call is resumed without its caller.
CALL_RESUMES = 2
# The wait for a plan's confirmation.
PLAN_LIFETIME = timedelta(hours=1)
# The wait for a credential or an earlier write.
TURN_PATIENCE = timedelta(hours=24)

# Chat bots

# A callback's body.
CALLBACK_BYTES = MIB
# How long after its expiry a callback token is accepted.
CALLBACK_SKEW = timedelta(seconds=60)
# A message's text.
INCOMING_CHARS = 16 * KIB
# For one sender of one bot. The next gets a notice, and the rest are dropped but for one `/stop`
# and one `/unbind`.
MESSAGES_PER_MINUTE = 20
# One sender's queued messages.
WAITING_MESSAGES = 5
# A message that has waited longer is not run, and its sender is told.
MESSAGE_PATIENCE = timedelta(hours=1)
# A reply, in UTF-16 units as Telegram counts, escapes included.
REPLY_UNITS = 4000
# The same on Discord.
DISCORD_REPLY_UNITS = 2000
# Lines about writes in a reply. Beyond it, unknown outcomes come first.
WRITE_LINES = 8
# Attempts at a reply that was not sent, over about four minutes.
REPLY_ATTEMPTS = 8
# After this, the Agent Key sends the reply.
REPLY_TOKEN_USE = timedelta(minutes=25)
# For opening a link's address, and again for sending the code.
LINK_STEP_LIFETIME = timedelta(minutes=10)
# Wrong codes that end an attempt to link.
CODE_GUESSES = 5
# How long a turn reuses a sender's token.
SENDER_TOKEN_REUSE = timedelta(seconds=60)
# How long a failed token exchange is retried. With one more timeout, it fits in a turn's lease.
EXCHANGE_PATIENCE = timedelta(seconds=3)
# How long revoking a broker binding is retried.
REVOCATION_PATIENCE = timedelta(days=7)
# One owner's bots.
BOTS_PER_OWNER = 50
# A worker's lease on a chat: longer than any one thing that it does.
DIALOGUE_LEASE = timedelta(seconds=90)
# How long a message's row is kept, and so a duplicate is recognised.
MESSAGE_RETENTION = timedelta(days=7)
# Messages on a bot's page.
MESSAGES_SHOWN = 30
