"""Limits on drafts and runs. The language has its own. docs/reference/limits.md explains them."""

from datetime import timedelta

from connected_services.limits import ARGUMENT_BYTES
from foundation.limits import KIB, MIB

NAME_CHARS = 200
LAYOUT_BYTES = 256 * KIB
CHILD_WORKFLOWS = 32
CALL_SITES = 200
PREVIEW_CHARS = 240
ERROR_CHARS = 2000
DRIFT_CHANGES = 20
CAPABILITIES = 50
CAPABILITIES_MAX = 200

# A `next` that points backwards must not run, or write, for ever.
STEPS_IN_SEQUENCE = 2500
# Of one and the same write in a row, in a rehearsal.
REHEARSED_REPEATS = 10
STEPS_PER_RUN = 25_000
RUN_BYTES = 256 * MIB

# How long a worker has for one step before another takes it, and how often that may happen.
STEP_LEASE = timedelta(seconds=30)
STEP_CLAIMS = 5
# Threads that one run may hold with models, documents and catalog checks.
WORKERS_PER_RUN = 20
# For how long one transaction goes on to do steps that are no larger than this.
SHARED_COMMIT = timedelta(milliseconds=50)
TRIVIAL_PARAMETER_CHARS = KIB
TRIVIAL_INPUT_CHARS = 16 * KIB

EARLY_SIGNALS = 100
CODE_SECONDS = 180
CODE_SECONDS_MAX = 600
MODEL_TIMEOUT = timedelta(minutes=5)


SCHEDULES_PER_WORKFLOW = 100
CRON_CHARS = 255
KEY_LIFETIME = timedelta(days=90)
KEY_WARNING = timedelta(days=14)
ONE_SHOT_HORIZON = timedelta(days=366)
# How long a one-shot's key outlives its time, for a late firing and a run that waits.
ONE_SHOT_GRACE = timedelta(days=7)
MINTING_LEASE = timedelta(minutes=2)
REVOKED_AT_ONCE = 10
REVOCATION_RETRY = timedelta(seconds=30)
CHECK_AHEAD = timedelta(hours=1)
FIRING_LEASE = timedelta(seconds=30)
MISSED_FIRINGS = 10_000
SHOWN_FIRINGS = 20
PREVIEWED_FIRINGS = 100
PREVIEW_HORIZON = timedelta(days=36_525)

# Limits on a run's files
UPLOADS = 50
# Of one run's uploads together.
UPLOAD_BYTES = 50 * MIB
# Base64 makes four bytes of three, and a little more when it is wrapped in lines.
INVOCATION_BYTES = UPLOAD_BYTES * 7 // 5 + ARGUMENT_BYTES
# In one web process, of requests larger than any other route takes.
LARGE_INVOCATIONS = 4
LARGE_INVOCATION_WAIT = 10

DEFAULT_CHARS = 20_000
MAX_CHARS = 100_000
# Of the process that reads a PDF or DOCX. The two times together fit in a step's lease.
PARSER_BYTES = 768 * MIB
PARSER_SECONDS = 20
PARSER_WAIT = 5
# In one worker.
PARSERS = 4

FILE_SWEEP_BATCH = 100
FILE_SWEEP_RETRY = timedelta(minutes=10)

# How much a page shows at once
SEARCH_RESULTS = 8
SKELETON_DEPTH = 4
OPTIONAL_ARGUMENTS = 12
COMPARED_LINES = 10_000
# Of processor time, for a workflow and its children together.
COMPARISON_SECONDS = 2
SHOWN_VERSIONS = 25
SHOWN_STEPS = 50
SHOWN_WAITS = 5
SHOWN_VALUE_CHARS = 16 * KIB
