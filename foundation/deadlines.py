"""Waits a short time for slow work, which goes on if the time runs out."""

import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TypeVar

from django.db import connection

from foundation import limits

Result = TypeVar("Result")

_threads = ThreadPoolExecutor(limits.BACKGROUND_THREADS, thread_name_prefix="background")


def within(deadline: timedelta, work: Callable[[], Result]) -> Result:
    """Return the work's result, or raise TimeoutError. Work that has begun is never interrupted."""
    future = _threads.submit(contextvars.copy_context().run, _closing_connection, work)
    try:
        return future.result(deadline.total_seconds())
    finally:
        future.cancel()


def _closing_connection(work: Callable[[], Result]) -> Result:
    try:
        return work()
    finally:
        connection.close()
