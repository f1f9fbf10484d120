"""The limits of rules, approvals and notifications.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

# Rules and approvals

# Rules in a list.
RULES_PER_LIST = 200
# A rule's path pattern.
PATTERN_CHARS = 512
# People that a rule names, and approvals that it needs.
APPROVERS_PER_RULE = 50
# The time that a budget spans.
BUDGET_PERIOD = timedelta(days=366)
# Calls in a budget.
BUDGET_CALLS = 1_000_000
# Characters of a budget's maximum, written without an exponent.
BUDGET_DIGITS = 40
# The time that a standing approval lasts.
STANDING_PERIOD = timedelta(days=31)
# Calls that it covers.
STANDING_CALLS = 10_000
# A decision's reason.
REASON_CHARS = 256
# Approvals, workflows or runs on a page.
PAGE = 50
# Approvals decided together.
DECIDED_AT_ONCE = 200
# Attempts at a notification, for each channel and each email's recipient.
NOTIFICATION_ATTEMPTS = 5
# Seconds for each attempt.
NOTIFICATION_TIMEOUT = 10
# The pause between attempts.
NOTIFICATION_RETRY = timedelta(seconds=30)
# Until a lost notification task is queued again.
NOTIFICATION_REDELIVERY = timedelta(seconds=10)
