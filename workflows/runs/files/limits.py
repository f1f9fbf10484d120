"""Limits on a run's files. docs/files.md explains them."""

from datetime import timedelta

from connected_services.limits import ARGUMENT_BYTES
from foundation.limits import MIB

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

SWEEP_BATCH = 100
SWEEP_RETRY = timedelta(minutes=10)
