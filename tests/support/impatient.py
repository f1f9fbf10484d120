"""Settings under which outages are noticed, and lost messages sent again, sooner."""

from datetime import timedelta

from aevatar_site.settings import *  # noqa: F403
from aevatar_site.settings import DATABASES
from foundation import limits as shared_limits

DATABASES["default"]["OPTIONS"]["pool"]["timeout"] = 1
shared_limits.REDELIVERY = timedelta(seconds=1)
