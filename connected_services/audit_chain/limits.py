"""The audit chain's limits. docs/audit.md explains them."""

from datetime import timedelta

ROWS_PER_SEAL = 500
SEALS_PER_SWEEP = 8
GAP_WATCH = timedelta(hours=1)

LINE_CHARS = 1024 * 1024
KEY_FILE_CHARS = 1024 * 1024
PROBLEMS_FOUND = 10_000
PROBLEMS_SHOWN = 20
