"""The signed hash chain over the audit trail. docs/operators/audit.md gives its format.

`lines`, `files`, `verification` and `verify_command` need no Django, and so no settings.
"""
