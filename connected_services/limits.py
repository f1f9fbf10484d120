"""Every size, depth, count and time limit. docs/reference/limits.md explains them."""

from datetime import timedelta

from foundation.limits import KIB, MIB

# What a caller sends
ARGUMENT_BYTES = 2 * MIB
CREDENTIAL_CHARS = 16 * KIB
PATH_CHARS = 2 * KIB
QUERY_CHARS = 16 * KIB
FORM_FIELDS = 10_000
FORM_CHARS = 4 * MIB
HEADER_COUNT = 32
HEADER_VALUE_CHARS = KIB
SEARCH_QUERY_CHARS = KIB
EXPRESSION_CHARS = KIB
# Enough to pick a few fields from every item of the largest answer that is read.
EXPRESSION_STEPS = 2_000_000
EXPRESSION_GROWTH = 128
SUM_DIGITS = 1000
# Of processor time, so a busy machine refuses no more than an idle one.
VALIDATION_SECONDS = 5

# What NyxID and providers send
IDENTITY_BYTES = 256 * KIB
INVENTORY_BYTES = 8 * MIB
CATALOG_BYTES = 32 * MIB
SCHEMA_DEPTH = 32
RESPONSE_BYTES = 4 * MIB
PROFILE_WILDCARDS = 2
PROFILES_PER_OWNER = 200
PROFILE_IDENTIFIERS = 8
IDENTIFIER_POINTER_CHARS = 128

# What a caller gets back
PROJECTION_BYTES = 16 * KIB
MESSAGE_CHARS = 256
LABEL_CHARS = 80
SUMMARY_CHARS = 200
DESCRIPTION_CHARS = 2000
INVENTORY_PAGE = 50
SEARCH_PAGE = 10
SEARCH_PAGE_MAX = 50
DIAGNOSTICS = 20
RECEIPT_IDENTIFIERS = 24
CURSOR_CHARS = 2 * KIB
SUGGESTIONS = 5
OPERATION_TOOLS = 128
OPERATION_TOOL_BYTES = 128 * KIB

# Waiting, in seconds
CONNECT_TIMEOUT = 10
NYXID_TIMEOUT = 20
REFRESH_TIMEOUT = 10
DEFAULT_WAIT = 10
MAX_WAIT = 60
KEY_OWNER_MEMORY = 60
SIGNING_KEY_MEMORY = 300
SIGNING_KEY_REFETCH = 1

# Threads of one web process. Together they leave room for decisions and health checks.
READS_IN_FLIGHT = 384
WAITING_REQUESTS = 384
IDLE_CONNECTIONS = 64

# One caller. Times are in seconds.
RATE_BURST = 20
RATED_CALLERS = 50_000
PENDING_RETRY_AFTER = 5
FLOOD_AUDIT_INTERVAL = 60

# Under NyxID's rate limit. Times are in seconds.
THROTTLED_WAIT = 20
THROTTLED_REST = 1
THROTTLED_LINE = 16
THROTTLED_WAITERS = 96
THROTTLED_ATTEMPTS = 15

# Retries
SEND_ATTEMPTS = 8
LONGEST_SEND_PAUSE = 64
READ_RETRIES = 2
READ_RETRY_WAIT = 5
READ_BACK_PAGES = 20

# Deadlines
ADMISSION_FRESHNESS = timedelta(seconds=5)
WATCHDOG_GRACE = timedelta(seconds=30)
SAVE_PATIENCE = timedelta(hours=1)
QUEUE_LIFETIME = timedelta(hours=1)
PARKED_LIFETIME = timedelta(hours=24)
DELEGATION_REFRESH_MARGIN = timedelta(seconds=120)
TOKEN_EXPIRY_MARGIN = timedelta(seconds=2)
MAX_SETTLE_TIME = timedelta(hours=1)
CREDENTIAL_GRACE = timedelta(hours=3)

# Limits on stored files
FILE_NAME_CHARS = 255
MEDIA_TYPE_CHARS = 255

# Of one request to a service. NyxID's proxy takes a body of 100 MiB.
FILES_PER_REQUEST = 50
FILE_BYTES_PER_REQUEST = 100 * MIB

# What one run, or one caller, holds at a time.
FILES_HELD = 2000
FILE_BYTES_HELD = 1024 * MIB

# How long a new file waits for someone to claim it, and how much of that is too late to claim in.
UNCLAIMED_LIFETIME = timedelta(hours=1)
CLAIM_MARGIN = timedelta(minutes=1)

# Sign-in's limits
SUBJECT_CHARS = 150
REFRESH_MARGIN = timedelta(seconds=60)
# Longer than a refresh can take: waiting out a 429, connecting and reading have a limit each.
REFRESH_LEASE = timedelta(seconds=50)
REFRESH_WAIT = timedelta(seconds=12)
OUTAGE_PAUSE = timedelta(seconds=15)

# The audit chain's limits
ROWS_PER_SEAL = 500
SEALS_PER_SWEEP = 8
GAP_WATCH = timedelta(hours=1)

LINE_CHARS = 1024 * 1024
KEY_FILE_CHARS = 1024 * 1024
PROBLEMS_FOUND = 10_000
PROBLEMS_SHOWN = 20
