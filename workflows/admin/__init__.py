"""The pages. Importing a module registers its pages and its sections of the inbox."""

from workflows.admin import inbox, runs, schedules, scopes, triggers, workflows

__all__ = ["inbox", "runs", "schedules", "scopes", "triggers", "workflows"]
