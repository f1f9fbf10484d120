"""Backing up, restoring, and what follows a restore. docs/operators/backups.md explains them."""
