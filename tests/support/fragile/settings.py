from datetime import timedelta

from aevatar_site.settings import *  # noqa: F403
from aevatar_site.settings import INSTALLED_APPS
from connected_services import limits
from conversations import limits as chat_limits
from foundation import limits as shared_limits
from tests.support.chat import MODEL
from workflows import limits as workflow_limits

INSTALLED_APPS = [*INSTALLED_APPS, "tests.support.fragile"]
LLM_MODEL = MODEL

limits.WATCHDOG_GRACE = timedelta(seconds=1)
shared_limits.REDELIVERY = timedelta(seconds=1)
# A dead worker's step or turn is soon taken by another, however often that happens.
workflow_limits.STEP_LEASE = chat_limits.TURN_LEASE = timedelta(seconds=3)
chat_limits.DIALOGUE_LEASE = timedelta(seconds=3)
workflow_limits.STEP_CLAIMS = chat_limits.LOST_WORKERS = 50
