"""Limits on a profile. docs/profiles.md explains them."""

PROFILE_IDENTIFIERS = 8
IDENTIFIER_POINTER_CHARS = 128
