from datetime import timedelta
from unittest import mock

from connected_services.models import AuditEvent, TallyMark
from console import limits
from console.overview import counting


def count_everything():
    """Sweep until the tallies are current, past any gap in the ids that another test left."""
    last = AuditEvent.objects.values_list("id", flat=True).first() or 0
    with mock.patch.object(limits, "TALLY_PATIENCE", timedelta(0)):
        while not TallyMark.objects.filter(event_id__gte=last).exists():
            counting.count_new_events()
