from approvals.models.approval import Approval, Quorum, Seat, approval_page
from approvals.models.delivery import Delivery
from approvals.models.people import Approver, Contact, KnownAdmin
from approvals.models.rule import (
    ANY_CHANGE,
    METHODS,
    RULE_RISKS,
    Risk,
    Rule,
    path_mistake,
    validate_path_pattern,
)
from approvals.models.standing import StandingApproval, StandingUse

__all__ = [
    "ANY_CHANGE",
    "METHODS",
    "RULE_RISKS",
    "Approval",
    "Approver",
    "Contact",
    "Delivery",
    "KnownAdmin",
    "Quorum",
    "Risk",
    "Rule",
    "Seat",
    "StandingApproval",
    "StandingUse",
    "approval_page",
    "path_mistake",
    "validate_path_pattern",
]
