"""The limits of the pages' lists and the overview.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

# Lists and the overview

# One owner's rows that a list counts, filters, searches and sorts at a time.
LISTED_ROWS = 1_000
# The same, after "Look further back" on a search or a filter.
SEARCHED_ROWS = 50_000
# Audit events that one sweep counts for the overview.
TALLY_BATCH = 5_000
# How long the overview waits for an event that is slow to commit.
TALLY_PATIENCE = timedelta(seconds=30)
