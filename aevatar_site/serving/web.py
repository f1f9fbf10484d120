"""What granian serves: the site, in a process that notices when it is asked to stop."""

import os
import signal
import threading

from aevatar_site.wsgi import application
from foundation.watching import draining

__all__ = ["application"]


def _drain_when_signalled() -> None:
    """granian keeps SIGTERM's handler to itself, and would wait for every stream to end."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)

    def listen() -> None:
        while os.read(reader, 1)[0] not in (signal.SIGTERM, signal.SIGINT):
            pass
        draining.set()

    threading.Thread(target=listen, daemon=True).start()


_drain_when_signalled()
