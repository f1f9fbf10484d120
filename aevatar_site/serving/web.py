"""What granian serves: the site, in a process that can be told that it is about to stop."""

import signal

from aevatar_site.serving.child import DRAIN_SIGNAL
from aevatar_site.wsgi import application
from connected_services.watching import draining

__all__ = ["application"]

# granian keeps SIGTERM to itself, and would wait for every stream to end of its own accord.
signal.signal(DRAIN_SIGNAL, lambda number, frame: draining.set())
