"""The limits of rules, approvals and notifications.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

# Rules and approvals

# Rules in a list.
RULES_PER_LIST = 200
# A rule's path pattern.
PATTERN_CHARS = 512
# A decision's reason.
REASON_CHARS = 256
# Approvals, workflows or runs on a page.
PAGE = 50
# Approvals decided together.
DECIDED_AT_ONCE = 200
# Attempts at a notification.
NOTIFICATION_ATTEMPTS = 5
# Seconds for each attempt.
NOTIFICATION_TIMEOUT = 10
# The pause between attempts.
NOTIFICATION_RETRY = timedelta(seconds=30)
# Until a lost notification task is queued again.
NOTIFICATION_REDELIVERY = timedelta(seconds=10)
