"""PostgreSQL through a pool that recovers at once from a restart of the server.

The pool's own health check sleeps ever longer after each dead connection, and after a restart
they are all dead, so the first requests would time out although the server is back.
"""

import select
from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if not (self.pool and _has_unread_data(connection)):
            return connection
        try:
            self.pool.check_connection(connection)
        except psycopg.OperationalError:
            self.pool.drain()
            self.pool.putconn(connection)
            return super().get_new_connection(conn_params)
        return connection


def _has_unread_data(connection: psycopg.Connection) -> bool:
    # A server writes to an idle connection only to close it, so a quiet one needs no health check.
    socket = select.poll()
    socket.register(connection, select.POLLIN)
    return bool(socket.poll(0))
