from datetime import timedelta

from aevatar_site.settings import *  # noqa: F403
from aevatar_site.settings import INSTALLED_APPS
from connected_services import limits

INSTALLED_APPS = [*INSTALLED_APPS, "tests.support.fragile"]

limits.WATCHDOG_GRACE = timedelta(seconds=1)
limits.REDELIVERY = timedelta(seconds=1)
