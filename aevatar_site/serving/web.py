"""The WSGI application that granian serves, which ends its streams on a stop signal."""

import os
import signal
import threading

from aevatar_site.wsgi import application
from foundation.watching import draining

__all__ = ["application"]


def _drain_when_signalled() -> None:
    """Set `draining` on SIGTERM or SIGINT, or granian would wait for every stream to end."""
    # granian installs its own signal handlers, so this watches the wakeup descriptor instead.
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)

    def listen() -> None:
        while os.read(reader, 1)[0] not in (signal.SIGTERM, signal.SIGINT):
            pass
        draining.set()

    threading.Thread(target=listen, daemon=True).start()


_drain_when_signalled()
