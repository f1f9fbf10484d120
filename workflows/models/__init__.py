from workflows.models.bindings import Binding, BoundCallSite, Revision
from workflows.models.drafts import Draft, Workflow
from workflows.models.notices import Notice
from workflows.models.runs import Run, RunFile, StepRun
from workflows.models.schedules import Firing, Schedule, ScheduleKey
from workflows.models.scopes import Membership, Role, Scope, Team
from workflows.models.starters import Starter, StarterKey
from workflows.models.state import State, StateValue
from workflows.models.triggers import Delivery, Incident, Trigger, TriggerKey
from workflows.models.waits import EarlySignal, Question, RunEvent

__all__ = [
    "Binding",
    "BoundCallSite",
    "Delivery",
    "Draft",
    "EarlySignal",
    "Firing",
    "Incident",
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
    "Starter",
    "StarterKey",
    "State",
    "StateValue",
    "StepRun",
    "Team",
    "Trigger",
    "TriggerKey",
    "Workflow",
]
