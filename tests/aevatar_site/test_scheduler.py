from unittest.mock import Mock, patch

import pytest
from django.core.management import call_command

failing = Mock(side_effect=RuntimeError)
healthy = Mock()


def test_a_failing_sweep_is_logged_and_stops_nothing(db, settings, caplog):
    settings.SWEEPS = [f"{__name__}.failing", f"{__name__}.healthy"]
    clock = Mock(**{"sleep.side_effect": [None, KeyboardInterrupt]})

    with (
        patch("aevatar_site.management.commands.scheduler.time", clock),
        pytest.raises(KeyboardInterrupt),
    ):
        call_command("scheduler")

    assert (failing.call_count, healthy.call_count) == (2, 2)
    assert caplog.messages.count(f"The sweep {__name__}.failing failed") == 2
