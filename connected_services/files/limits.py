"""Limits on stored files. docs/files.md explains them."""

from datetime import timedelta

NAME_CHARS = 255
MEDIA_TYPE_CHARS = 255

# How long a new file waits for someone to claim it, and how much of that is too late to claim in.
UNCLAIMED_LIFETIME = timedelta(hours=1)
CLAIM_MARGIN = timedelta(minutes=1)
