"""Backing up, restoring, and what follows a restore. docs/backups.md explains them."""
