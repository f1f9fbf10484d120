from workflows.models.bindings import Binding, BoundCallSite, Revision
from workflows.models.drafts import Draft, Workflow
from workflows.models.runs import Run, StepRun
from workflows.models.scopes import Membership, Role, Scope, Team

__all__ = [
    "Binding",
    "BoundCallSite",
    "Draft",
    "Membership",
    "Revision",
    "Role",
    "Run",
    "Scope",
    "StepRun",
    "Team",
    "Workflow",
]
