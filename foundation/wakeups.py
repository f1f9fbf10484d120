"""Wakes the processes of this host that are waiting, through a named pipe for each.

A wake-up can be lost, and never reaches another host, so whoever waits for one also polls.
"""

import errno
import os
import select
import weakref
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

_SUFFIX = ".pipe"
# A pipe's usual capacity. It is a multiple of any message's size, so none is read in part.
_READ_BYTES = 65_536


def wake(folder: Path, message: bytes = b"!") -> None:
    """Send a short message to each of the folder's listeners. This never blocks or fails."""
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208
            if name.endswith(_SUFFIX):
                _send(folder / name, message)


def _send(pipe: Path, message: bytes) -> None:
    try:
        descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        # Nobody has it open, so its listener was killed.
        if error.errno == errno.ENXIO:
            pipe.unlink(missing_ok=True)
        return
    with suppress(OSError):
        os.write(descriptor, message)
    os.close(descriptor)


class Listener:
    """Receives a folder's wake-ups. On a file system without named pipes, it receives none."""

    def __init__(self, folder: Path) -> None:
        self._pipes = select.poll()
        draft = folder / uuid4().hex
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            os.mkfifo(draft, 0o600)
            # Open for writing too, or the pipe would be at its end after each sender.
            descriptor = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
            # Named only now, or a sender would take it for abandoned.
            weakref.finalize(self, _close, descriptor, draft.rename(draft.with_suffix(_SUFFIX)))
            self._pipes.register(descriptor, select.POLLIN)

    def wait(self, seconds: float | None = None) -> bytes:
        """Return the messages that have arrived, joined, or nothing after `seconds`."""
        ready = self._pipes.poll(seconds and seconds * 1000)
        return b"".join(os.read(descriptor, _READ_BYTES) for descriptor, _ in ready)


def _close(descriptor: int, pipe: Path) -> None:
    pipe.unlink(missing_ok=True)
    os.close(descriptor)
