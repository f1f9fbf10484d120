"""Sign-in's limits. docs/sign-in.md explains them."""

from datetime import timedelta

SUBJECT_CHARS = 150
REFRESH_MARGIN = timedelta(seconds=60)
# Longer than a refresh can take: connecting and reading have a timeout each.
REFRESH_LEASE = timedelta(seconds=30)
REFRESH_WAIT = timedelta(seconds=12)
OUTAGE_PAUSE = timedelta(seconds=15)
