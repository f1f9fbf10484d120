"""The pages. Importing a module registers its pages and its sections of the inbox."""

from console.pages import agents, approvals, approvers, audit, calls, inbox, profiles, rules

__all__ = ["agents", "approvals", "approvers", "audit", "calls", "inbox", "profiles", "rules"]
