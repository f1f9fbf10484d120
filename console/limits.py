"""Every limit of this package."""

from datetime import timedelta

# How much of one owner's history a list reads at a time
LISTED_ROWS = 1_000
# For a search or a filter that a person has asked to take further back.
SEARCHED_ROWS = 50_000

# Counting for the overview
# Audit events counted in one sweep.
TALLY_BATCH = 5_000
# How long a gap in their ids may yet be filled by a transaction that is slow to commit.
TALLY_PATIENCE = timedelta(seconds=30)
