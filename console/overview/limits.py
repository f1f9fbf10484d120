from datetime import timedelta

# Audit events counted in one sweep.
TALLY_BATCH = 5_000
# How long a gap in their ids may yet be filled by a transaction that is slow to commit.
TALLY_PATIENCE = timedelta(seconds=30)
