"""Named moments in a call's life at which a test can pause or kill the process."""

from enum import StrEnum

from django.dispatch import Signal

from connected_services.models import Call

reached = Signal()


class Checkpoint(StrEnum):
    BEFORE_CLAIM = "before_claim"
    AFTER_CLAIM = "after_claim"
    AFTER_SEND = "after_send"
    BEFORE_SAVE = "before_save"
    DURING_READ_BACK = "during_read_back"

    def reach(self, call: Call) -> None:
        reached.send(Checkpoint, checkpoint=self, call=call)
