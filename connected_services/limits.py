"""Every size, depth, count and time limit. docs/limits.md explains them."""

from datetime import timedelta

KIB = 1024
MIB = 1024 * KIB

# What a caller sends
ARGUMENT_BYTES = 2 * MIB
ARGUMENT_DEPTH = 64
CREDENTIAL_CHARS = 16 * KIB
PATH_CHARS = 2 * KIB
QUERY_CHARS = 16 * KIB
HEADER_COUNT = 32
HEADER_VALUE_CHARS = KIB
SEARCH_QUERY_CHARS = KIB
EXPRESSION_CHARS = KIB
# Enough to pick a few fields from every item of the largest answer that is read.
EXPRESSION_STEPS = 2_000_000
EXPRESSION_GROWTH = 128
# Of processor time, so a busy machine refuses no more than an idle one.
VALIDATION_SECONDS = 5

# What NyxID and providers send
IDENTITY_BYTES = 256 * KIB
INVENTORY_BYTES = 8 * MIB
CATALOG_BYTES = 32 * MIB
SCHEMA_DEPTH = 32
RESPONSE_BYTES = 4 * MIB
IDENTIFIER_CHARS = 255
PROFILE_WILDCARDS = 2
PROFILES_PER_OWNER = 200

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
SLOTS_PER_CALLER = 256
RATE_BURST = 20
RATED_CALLERS = 50_000
PENDING_RETRY_AFTER = 5
FLOOD_AUDIT_INTERVAL = 60

# Retries
SEND_ATTEMPTS = 8
READ_RETRIES = 2
READ_RETRY_WAIT = 5
READ_BACK_PAGES = 20
SWEEP_BATCH = 500
SAVE_RETRY_PAUSE = 0.5

# Deadlines
REDELIVERY = timedelta(seconds=10)
PACING_BURST = timedelta(seconds=1)
PACING_SLEEP = timedelta(seconds=2)
ADMISSION_FRESHNESS = timedelta(seconds=5)
WATCHDOG_GRACE = timedelta(seconds=30)
SAVE_PATIENCE = timedelta(hours=1)
QUEUE_LIFETIME = timedelta(hours=1)
PARKED_LIFETIME = timedelta(hours=24)
DELEGATION_REFRESH_MARGIN = timedelta(seconds=120)
TOKEN_EXPIRY_MARGIN = timedelta(seconds=2)
MAX_SETTLE_TIME = timedelta(hours=1)
CREDENTIAL_GRACE = timedelta(hours=3)
