"""The limits of drafts, runs, schedules and triggers. The language has its own.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

from connected_services.limits import ARGUMENT_BYTES
from foundation.limits import KIB, MIB

# Drafts and binding

# A name.
NAME_CHARS = 200
# A draft's layout.
LAYOUT_BYTES = 256 * KIB
# Child workflows.
CHILD_WORKFLOWS = 32
# Call sites, the children's included.
CALL_SITES = 200
# Changes listed for one drifted operation.
DRIFT_CHANGES = 20
# Capabilities listed, by default.
CAPABILITIES = 50
# Capabilities listed, at most.
CAPABILITIES_MAX = 200

# Runs

# An output's preview.
PREVIEW_CHARS = 240
# A step's error.
ERROR_CHARS = 2000
# Steps one after another, so that a `next` that points backwards ends.
STEPS_IN_SEQUENCE = 2500
# The same write in a row, in a rehearsal.
REHEARSED_REPEATS = 10
# Steps in a run.
STEPS_PER_RUN = 25_000
# A run's stored inputs and outputs.
RUN_BYTES = 256 * MIB
# A worker's lease on a step.
STEP_LEASE = timedelta(seconds=30)
# Times that a step may be claimed.
STEP_CLAIMS = 5
# Threads that one run uses for models, documents and catalog checks.
WORKERS_PER_RUN = 20
# How long a worker evaluates pure steps in memory before it saves them.
AHEAD_TIME = timedelta(seconds=1)
# The outputs that it collects meanwhile.
AHEAD_CHARS = 4 * MIB
# Signals that a run buffers for later steps.
EARLY_SIGNALS = 100
# A program's `timeout_secs`, by default.
CODE_SECONDS = 180
# The same, at most.
CODE_SECONDS_MAX = 600
# A model's answer, without `timeout_ms`.
MODEL_TIMEOUT = timedelta(minutes=5)

# Schedules

# Schedules of one workflow.
SCHEDULES_PER_WORKFLOW = 100
# A cron expression.
CRON_CHARS = 255
# The lifetime of a schedule's or a trigger's key.
KEY_LIFETIME = timedelta(days=90)
# The warning before it expires.
KEY_WARNING = timedelta(days=14)
# How far ahead a one-shot may be.
ONE_SHOT_HORIZON = timedelta(days=366)
# How long its key outlives that time, for a late firing or a run that waits.
ONE_SHOT_GRACE = timedelta(days=7)
# How long before a firing the schedule is checked.
CHECK_AHEAD = timedelta(hours=1)
# The lease on a firing.
FIRING_LEASE = timedelta(seconds=30)
# Missed firings counted after one downtime.
MISSED_FIRINGS = 10_000
# Firings shown.
SHOWN_FIRINGS = 20
# Times in a preview.
PREVIEWED_FIRINGS = 100
# How far from now a preview may start.
PREVIEW_HORIZON = timedelta(days=36_525)

# Triggers

# Triggers of one workflow.
TRIGGERS_PER_WORKFLOW = 100
# A signing secret, at least.
WEBHOOK_SECRET_MIN_BYTES = 16
# The same, at most.
WEBHOOK_SECRET_CHARS = 255
# A delivery's body, as it is sent. A larger one gets 413.
DELIVERY_BYTES = MIB
# How far a signed timestamp may be from now, either way.
SIGNATURE_TOLERANCE = timedelta(minutes=5)
# New deliveries to one trigger in any minute, across hosts. More get 429.
DELIVERIES_PER_MINUTE = 6000
# Deliveries that wait at one trigger. More get 429.
WAITING_DELIVERIES = 10_000
# How long a delivery waits for its run before it expires.
DELIVERY_WAIT = timedelta(days=7)
# One trigger's runs that have not ended. Further deliveries wait.
RUNS_PER_TRIGGER = 20
# A worker's lease on a trigger.
TRIGGER_LEASE = timedelta(seconds=30)
# The least time until a trigger is tried again, after a blocker or an outage.
TRIGGER_RETRY = timedelta(seconds=10)
# How often one kind of refusal at a trigger is written down, at most.
INCIDENT_INTERVAL = timedelta(minutes=1)
# How long a missed delivery keeps its trigger in the inbox, and another of its kind unannounced.
INCIDENT_NEWS = timedelta(days=1)
# Deliveries on a page.
SHOWN_DELIVERIES = 25

# A run's files

# Uploads to one run.
UPLOADS = 50
# Those uploads together.
UPLOAD_BYTES = 50 * MIB
# The request that carries them, allowing for base64 wrapped in lines.
INVOCATION_BYTES = UPLOAD_BYTES * 7 // 5 + ARGUMENT_BYTES
# Requests over `ARGUMENT_BYTES` at once, in one web process.
LARGE_INVOCATIONS = 4
# Seconds that another waits before a 429.
LARGE_INVOCATION_WAIT = 10
# A document's text, and so `maxChars`.
MAX_CHARS = 500_000
# Memory for parsing a PDF or DOCX.
PARSER_BYTES = 768 * MIB
# Time for it. With `PARSER_WAIT`, it fits in a step's lease.
PARSER_SECONDS = 20
# Seconds to wait for a parser before the step is deferred.
PARSER_WAIT = 5
# Parsers in one worker.
PARSERS = 4
# Files deleted in one sweep.
FILE_SWEEP_BATCH = 100
# Until a failed deletion is retried.
FILE_SWEEP_RETRY = timedelta(minutes=10)

# `aevatar workflows`

# Seconds for the gateway to answer one request.
COMMAND_REQUEST_SECONDS = 60
# Tries of a request that gets no answer.
COMMAND_TRIES = 4

# Studio's pages

# Operations that a search lists.
SEARCH_RESULTS = 8
# Levels of arguments in an inserted step.
SKELETON_DEPTH = 4
# Optional arguments in it.
OPTIONAL_ARGUMENTS = 12
# Finished runs whose values the editor offers.
OFFERED_RUNS = 10
# A run's values that are read to preview them. Later steps show theirs on request.
PREVIEWED_RUN_CHARS = 4 * MIB
# Fields of one step's output that the editor completes.
OFFERED_FIELDS = 200
# Lines in a diff. Beyond it, the page says only that the text changed.
COMPARED_LINES = 10_000
# CPU time for diffing a workflow and its children. The rest shows as replaced whole.
COMPARISON_SECONDS = 2
# Versions on a page.
SHOWN_VERSIONS = 25
# Steps, or a fan-out's items, on a page.
SHOWN_STEPS = 50
# A run's open questions on a page.
SHOWN_WAITS = 5
# An input or output. A longer one is a download.
SHOWN_VALUE_CHARS = 16 * KIB
