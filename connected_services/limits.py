"""The size, depth, count and time limits of the call path.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

from foundation.limits import KIB, MIB

# What a caller sends

# A request's body.
ARGUMENT_BYTES = 2 * MIB
# A credential.
CREDENTIAL_CHARS = 16 * KIB
# A path.
PATH_CHARS = 2 * KIB
# A query, once encoded.
QUERY_CHARS = 16 * KIB
# A form's fields.
FORM_FIELDS = 10_000
# Their names and values together.
FORM_CHARS = 4 * MIB
# Headers.
HEADER_COUNT = 32
# A header's value.
HEADER_VALUE_CHARS = KIB
# A search.
SEARCH_QUERY_CHARS = KIB
# A JMESPath expression.
EXPRESSION_CHARS = KIB
# Its steps: enough to pick a few fields from every item of the largest response.
EXPRESSION_STEPS = 2_000_000
# Copies that it may make of its input.
EXPRESSION_GROWTH = 128
# Digits of a `sum()`.
SUM_DIGITS = 1000
# What `find_text()` looks for.
FOUND_TEXT_CHARS = 200
# Its matches. With more it fails.
TEXT_MATCHES = 5000
# What it shows of a line on either side of a match.
MATCH_CONTEXT_CHARS = 100
# Schema validation, in CPU time, so that a busy machine refuses no more than an idle one.
VALIDATION_SECONDS = 5

# What NyxID and services send

# Signing keys, or an account lookup.
IDENTITY_BYTES = 256 * KIB
# The inventory.
INVENTORY_BYTES = 8 * MIB
# The catalog.
CATALOG_BYTES = 32 * MIB
# A schema's nesting. Its JSON, with examples, may nest four times as deep.
SCHEMA_DEPTH = 32
# A response to a write, a workflow, or a read with `select` or `outline`.
RESPONSE_BYTES = 4 * MIB

# Agents

# The agents that one person has made.
AGENTS_PER_OWNER = 200
# An agent's name.
AGENT_NAME_CHARS = 80
# Its services.
AGENT_SERVICES = 200
# How long it lasts when no expiry is given.
AGENT_LIFETIME = timedelta(days=365)
# How often a paused agent's waiting work looks for the end of the pause.
PAUSE_POLL = timedelta(seconds=3)
# Until a minted key that no agent or schedule has taken is revoked.
MINTING_LEASE = timedelta(minutes=2)
# Pending revocations of one kind of key made in one request.
REVOKED_AT_ONCE = 10
# The time between attempts at one.
REVOCATION_RETRY = timedelta(seconds=30)

# Profiles

# Wildcards in a profile's path.
PROFILE_WILDCARDS = 2
# One person's profiles, or the site's.
PROFILES_PER_OWNER = 200
# Identifiers that a profile names.
PROFILE_IDENTIFIERS = 8
# One of them.
IDENTIFIER_POINTER_CHARS = 128

# What a caller gets back

# A plain read's response, and any read's whole projection.
PROJECTION_BYTES = 16 * KIB
# A service's error message.
MESSAGE_CHARS = 256
# A label.
LABEL_CHARS = 80
# A summary.
SUMMARY_CHARS = 200
# A description.
DESCRIPTION_CHARS = 2000
# Services on a page.
INVENTORY_PAGE = 50
# Matches on a page of search, by default.
SEARCH_PAGE = 5
# Operations on such a page without a query.
LISTING_PAGE = 10
# Either, at most.
SEARCH_PAGE_MAX = 50
# Diagnostics in a result, or problems in a refusal.
DIAGNOSTICS = 20
# Identifiers in a receipt.
RECEIPT_IDENTIFIERS = 24
# A cursor in `next_page`.
CURSOR_CHARS = 2 * KIB
# Related services, and services to connect, when a query matches none.
SUGGESTIONS = 5
# Tools in the `operations` set.
OPERATION_TOOLS = 128
# Their definitions.
OPERATION_TOOL_BYTES = 128 * KIB

# Answers kept for a further `select`

# How long one is kept, unless `AEVATAR_RESULT_RETENTION` is shorter.
KEPT_ANSWER_LIFETIME = timedelta(minutes=10)
# One caller's. Its oldest gives way to a new one.
KEPT_ANSWERS = 20
# Those together, before encryption.
KEPT_ANSWER_BYTES = 16 * MIB
# All callers' together. A read that would exceed it succeeds, and keeps nothing.
ALL_KEPT_ANSWER_BYTES = 256 * MIB

# Timeouts and caches, in seconds

# Connecting to NyxID.
CONNECT_TIMEOUT = 10
# Reading one of NyxID's own routes.
NYXID_TIMEOUT = 20
# Refreshing a token.
REFRESH_TIMEOUT = 10
# A request's wait for its call to end, by default.
DEFAULT_WAIT = 10
# That wait, at most.
MAX_WAIT = 60
# Caching a key's owner.
KEY_OWNER_MEMORY = 60
# Caching NyxID's signing keys.
SIGNING_KEY_MEMORY = 300
# The least time between fetches of them.
SIGNING_KEY_REFETCH = 1

# One web process, leaving threads for decisions and health checks

# Reads in flight. More get 429.
READS_IN_FLIGHT = 384
# Requests waiting for a call. More get the call as it stands.
WAITING_REQUESTS = 384
# Idle connections to NyxID.
IDLE_CONNECTIONS = 64

# One caller

# Its burst, in seconds of its rate limit.
RATE_BURST = 20
# Callers whose rate one web process tracks. The least recent starts afresh.
RATED_CALLERS = 50_000
# `Retry-After`, in seconds, when it has too much pending.
PENDING_RETRY_AFTER = 5
# Seconds between audit rows for its 429s, for each code and web process.
FLOOD_AUDIT_INTERVAL = 60
# Its calls that a rule blocks and **Calls** lists, in each interval. The rest are only counted
# there, and audited.
BLOCKED_CALLS_KEPT = 20
# That interval.
BLOCKED_CALLS_INTERVAL = timedelta(minutes=1)

# Under NyxID's rate limit

# Seconds that one request waits.
THROTTLED_WAIT = 20
# Seconds that a credential pauses after a 429, plus up to half as much.
THROTTLED_PAUSE = 1
# Its waiting requests in one process, beyond which queued work stays queued.
THROTTLED_BACKLOG = 16
# Waiting requests in one process. One credential may have half.
THROTTLED_WAITERS = 96
# Attempts at a queued call.
THROTTLED_ATTEMPTS = 15

# Retries

# Attempts at a call that cannot be sent, with doubling pauses.
SEND_ATTEMPTS = 8
# The longest pause, in seconds.
LONGEST_SEND_PAUSE = 64
# Retries of a read after a service's 429.
READ_RETRIES = 2
# The longest `Retry-After` that it waits for, in seconds.
READ_RETRY_WAIT = 5
# The longest `Retry-After` of a model that is waited for, in seconds.
MODEL_RETRY_WAIT = 120
# Pages of a read-back.
READ_BACK_PAGES = 20

# Deadlines

# A call that has waited this long is checked for drift again.
ADMISSION_FRESHNESS = timedelta(seconds=5)
# A worker counts as lost this long after `AEVATAR_PROXY_TIMEOUT`.
WATCHDOG_GRACE = timedelta(seconds=30)
# How long a worker tries to save a result while the database is down. A read in a request tries for
# `WATCHDOG_GRACE`.
SAVE_PATIENCE = timedelta(hours=1)
# Over MCP, how long after a POST the same one, without a key, is taken for a slip.
REPEAT_WINDOW = timedelta(minutes=5)
# Until a queued call expires.
QUEUE_LIFETIME = timedelta(hours=1)
# Until a parked call expires.
PARKED_LIFETIME = timedelta(hours=24)
# How early a delegation token is refreshed.
DELEGATION_REFRESH_MARGIN = timedelta(seconds=120)
# How early a token counts as expired.
TOKEN_EXPIRY_MARGIN = timedelta(seconds=2)
# A profile's settle time.
MAX_SETTLE_TIME = timedelta(hours=1)
# How long a stored credential may outlive the approval lifetime.
CREDENTIAL_GRACE = timedelta(hours=3)

# Stored files

# A file's name.
FILE_NAME_CHARS = 255
# Its media type.
MEDIA_TYPE_CHARS = 255
# Files in one request to a service.
FILES_PER_REQUEST = 50
# Those files together: the largest body that NyxID's proxy takes.
FILE_BYTES_PER_REQUEST = 100 * MIB
# Files that one run, or one caller, has at a time.
FILES_HELD = 2000
# Those files together.
FILE_BYTES_HELD = 1024 * MIB
# Until a stored file that nobody claims is deleted.
UNCLAIMED_LIFETIME = timedelta(hours=1)
# The last part of that time, when it can no longer be claimed.
CLAIM_MARGIN = timedelta(minutes=1)

# Sign-in

# A person's subject.
SUBJECT_CHARS = 150
# How far NyxID's clock may differ from ours when an ID token is checked.
ID_TOKEN_SKEW = timedelta(minutes=2)

# The audit chain

# Rows in a seal.
ROWS_PER_SEAL = 500
# Seals in one sweep.
SEALS_PER_SWEEP = 8
# How long the sweep rechecks a gap in ids. An export checks every gap.
GAP_WATCH = timedelta(hours=1)
# A line of an export.
LINE_CHARS = 1024 * 1024
# A key file.
KEY_FILE_CHARS = 1024 * 1024
# Problems after which `verify` stops.
PROBLEMS_FOUND = 10_000
# Problems that it prints.
PROBLEMS_SHOWN = 20
