"""Limits on stored files. docs/files.md explains them."""

from datetime import timedelta

from foundation.limits import MIB

NAME_CHARS = 255
MEDIA_TYPE_CHARS = 255

# Of one request to a service. NyxID's proxy takes a body of 100 MiB.
FILES_PER_REQUEST = 50
FILE_BYTES_PER_REQUEST = 100 * MIB

# What one run, or one caller, holds at a time.
FILES_HELD = 2000
FILE_BYTES_HELD = 1024 * MIB

# How long a new file waits for someone to claim it, and how much of that is too late to claim in.
UNCLAIMED_LIFETIME = timedelta(hours=1)
CLAIM_MARGIN = timedelta(minutes=1)
