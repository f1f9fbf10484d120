"""The pages. Importing a module registers its pages and its sections of the inbox."""

from connected_services.admin import approvals, approvers, audit, calls, inbox, profiles, rules

__all__ = ["approvals", "approvers", "audit", "calls", "inbox", "profiles", "rules"]
