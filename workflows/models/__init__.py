from workflows.models.bindings import Binding, BoundCallSite, Revision
from workflows.models.drafts import Draft, Workflow
from workflows.models.notices import Notice
from workflows.models.runs import Run, RunFile, StepRun
from workflows.models.schedules import Firing, Schedule, ScheduleKey
from workflows.models.scopes import Membership, Role, Scope, Team
from workflows.models.state import State, StateValue
from workflows.models.waits import EarlySignal, Question, RunEvent

__all__ = [
    "Binding",
    "BoundCallSite",
    "Draft",
    "EarlySignal",
    "Firing",
    "Membership",
    "Notice",
    "Question",
    "Revision",
    "Role",
    "Run",
    "RunEvent",
    "RunFile",
    "Schedule",
    "ScheduleKey",
    "Scope",
    "State",
    "StateValue",
    "StepRun",
    "Team",
    "Workflow",
]
