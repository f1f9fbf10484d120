from contextlib import ExitStack

import pytest
from django.db.utils import ConnectionHandler

from aevatar_site.settings import database
from tests.support import servers
from tests.support.waiting import wait_until


@pytest.fixture
def connection(db, monkeypatch, tmp_path):
    if reason := servers.why_unavailable():
        pytest.skip(reason)
    with servers.scratch_space() as scratch:
        monkeypatch.setenv("DATABASE_URL", scratch["DATABASE_URL"])
        connection = ConnectionHandler({"default": database.configure(tmp_path)})["default"]
        yield connection
        connection.close()
        connection.close_pool()


def test_the_first_query_after_every_connection_was_dropped_succeeds(connection):
    connection.pool.open()
    with ExitStack() as borrowed:
        pids = [
            borrowed.enter_context(connection.pool.connection()).info.backend_pid
            for _ in range(database.DEFAULT_POOL_SIZE)
        ]
    with servers.connect_to_postgresql() as server:
        server.execute("SELECT pg_terminate_backend(pid) FROM unnest(%s::int[]) pid", [pids])
        remaining = "SELECT count(*) FROM pg_stat_activity WHERE pid = ANY(%s)"
        wait_until(lambda: server.execute(remaining, [pids]).fetchone() == (0,))

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        assert cursor.fetchone()[0] not in pids
