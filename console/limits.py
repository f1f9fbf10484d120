"""The limits of the pages' lists and forms, the overview and browser sessions.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

# Lists and the overview

# One owner's rows that a list counts, filters, searches and sorts at a time.
LISTED_ROWS = 1_000
# The same, after "Look further back" on a search or a filter.
SEARCHED_ROWS = 50_000
# The latest calls that a rule's form tries it on.
PREVIEWED_CALLS = 100
# Blocked calls that the overview lists, newest first.
SHOWN_BLOCKED_CALLS = 10
# Audit events that one sweep counts for the overview.
TALLY_BATCH = 5_000
# How long the overview waits for an event that is slow to commit.
TALLY_PATIENCE = timedelta(seconds=30)
# How long a page waits for NyxID before it shows what it has.
NYXID_PATIENCE = timedelta(seconds=1)

# Forms

# How long a repeated submission is recognised.
SUBMISSION_RETENTION = timedelta(days=7)
# How long a repeat waits for the first submission's result.
SUBMISSION_WAIT = timedelta(seconds=60)
# How long an agent's new token or a trigger's secret waits in the vault for the page that shows it.
TOKEN_HANDOVER = timedelta(minutes=2)

# Browser sessions

# Unfinished sign-ins that one browser may have, as in several tabs. The oldest is dropped.
SIGN_IN_ATTEMPTS = 10
# How long a person has to finish signing in at NyxID.
SIGN_IN_ATTEMPT_LIFETIME = timedelta(hours=1)
# How early a session's token is refreshed.
REFRESH_MARGIN = timedelta(seconds=60)
# The lease on a refresh: longer than waiting out a 429, connecting and reading together.
REFRESH_LEASE = timedelta(seconds=50)
# Another request's wait for that refresh.
REFRESH_WAIT = timedelta(seconds=12)
# Until a refresh is retried after an outage.
OUTAGE_PAUSE = timedelta(seconds=15)
