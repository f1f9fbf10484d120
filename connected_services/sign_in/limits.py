"""Sign-in's limits. docs/sign-in.md explains them."""

from datetime import timedelta

SUBJECT_CHARS = 150
REFRESH_MARGIN = timedelta(seconds=60)
# Longer than a refresh can take: waiting out a 429, connecting and reading have a limit each.
REFRESH_LEASE = timedelta(seconds=50)
REFRESH_WAIT = timedelta(seconds=12)
OUTAGE_PAUSE = timedelta(seconds=15)
