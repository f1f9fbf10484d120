"""SQLite for a process with many threads.

SQLite admits one writer, and the others poll for the lock with ever longer sleeps, so under
load some wait for seconds. Here a process's threads queue on a lock instead, and the first of them
queues with other processes on a file.
"""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.db import OperationalError
from django.db.backends.sqlite3 import base, operations

_write_lock = threading.Lock()


@cache
def _lock_file(database: str, pid: int) -> int:
    # Cached by pid, because an inherited descriptor would share the parent process's lock.
    return os.open(f"{database}-lock", os.O_CREAT | os.O_RDWR, 0o600)


class DatabaseOperations(operations.DatabaseOperations):
    compiler_module = "aevatar_site.db.sqlite.compiler"


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    holds_write_lock = False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock for one statement, unless its transaction already does."""
        if self.holds_write_lock:
            yield
            return
        self._acquire_write_lock()
        try:
            yield
        finally:
            self._release_write_lock()

    def _start_transaction_under_autocommit(self) -> None:
        self._acquire_write_lock()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._release_write_lock()
            raise

    def _commit(self) -> None:
        # A commit that fails leaves the transaction open, and a rollback follows.
        super()._commit()  # type: ignore[misc]
        self._release_write_lock()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._release_write_lock()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._release_write_lock()

    def _acquire_write_lock(self) -> None:
        if not _write_lock.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            # As SQLite itself reports it.
            busy = sqlite3.OperationalError("database is locked")
            busy.sqlite_errorcode = sqlite3.SQLITE_BUSY
            raise OperationalError(*busy.args) from busy
        try:
            self._flock(fcntl.LOCK_EX)
        except BaseException:
            _write_lock.release()
            raise
        self.holds_write_lock = True

    def _release_write_lock(self) -> None:
        if self.holds_write_lock:
            self.holds_write_lock = False
            self._flock(fcntl.LOCK_UN)
            _write_lock.release()

    def _flock(self, operation: int) -> None:
        fcntl.flock(_lock_file(self.settings_dict["NAME"], os.getpid()), operation)
