from connected_services.models.agent import Agent, AgentKey, OwnerPause
from connected_services.models.audit import AuditEvent, AuditGap, AuditKey, AuditSeal
from connected_services.models.browser_action import BrowserAction
from connected_services.models.call import Call
from connected_services.models.files import CallerFile, StoredFile
from connected_services.models.kept_answer import KeptAnswer
from connected_services.models.profile import OperationProfile
from connected_services.models.restore import Continuity, Restore
from connected_services.models.sign_in import SignIn
from connected_services.models.spend import Spend
from connected_services.models.tally import Tally, TallyMark
from connected_services.models.vault import VaultEntry

__all__ = [
    "Agent",
    "AgentKey",
    "AuditEvent",
    "AuditGap",
    "AuditKey",
    "AuditSeal",
    "BrowserAction",
    "Call",
    "CallerFile",
    "Continuity",
    "KeptAnswer",
    "OperationProfile",
    "OwnerPause",
    "Restore",
    "SignIn",
    "Spend",
    "StoredFile",
    "Tally",
    "TallyMark",
    "VaultEntry",
]
