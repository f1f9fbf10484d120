"""Named moments in a call's life at which a test can pause or kill the process."""

from enum import StrEnum

from connected_services.models import Call
from foundation.hooks import Hook


class Checkpoint(StrEnum):
    BEFORE_CLAIM = "before_claim"
    AFTER_CLAIM = "after_claim"
    AFTER_SEND = "after_send"
    BEFORE_SAVE = "before_save"
    DURING_READ_BACK = "during_read_back"

    def reach(self, call: Call) -> None:
        reached.run(self, call)


reached: Hook[[Checkpoint, Call], None] = Hook()
