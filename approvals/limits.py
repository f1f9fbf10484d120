"""This app's limits. docs/reference/limits.md explains them."""

from datetime import timedelta

RULES_PER_LIST = 200
PATTERN_CHARS = 512
REASON_CHARS = 256
PAGE = 50
DECIDED_AT_ONCE = 200
SWEEP_BATCH = 500
NOTIFICATION_ATTEMPTS = 5
NOTIFICATION_TIMEOUT = 10
NOTIFICATION_RETRY = timedelta(seconds=30)
NOTIFICATION_REDELIVERY = timedelta(seconds=10)
