"""Settings for a fragile stack in which a dead worker's step is soon taken by another."""

from datetime import timedelta

from tests.support.fragile.settings import *  # noqa: F403
from workflows import limits

limits.STEP_LEASE = timedelta(seconds=3)
limits.STEP_CLAIMS = 50
