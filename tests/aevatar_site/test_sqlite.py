import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F

from aevatar_site.models import WorkerHeartbeat

pytestmark = pytest.mark.usefixtures("db")

# In the future, so that a starting worker does not clear the rows away as expired.
START = datetime(2100, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)


@pytest.fixture
def row():
    row = WorkerHeartbeat.objects.create(name=uuid.uuid4().hex, seen_at=START)
    yield row
    row.delete()


def in_threads(function, times):
    def run(number):
        try:
            return function(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(run, range(times)))


def add_a_second(row):
    return WorkerHeartbeat.objects.filter(pk=row.pk).update(seen_at=F("seen_at") + SECOND)


def test_commits_are_synced_to_a_write_ahead_log():
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert cursor.execute("PRAGMA synchronous").fetchone() == (2,)


def test_concurrent_transactions_and_lone_writes_lose_nothing(row):
    def write(number):
        if number % 2:
            return add_a_second(row)
        with transaction.atomic():
            current = WorkerHeartbeat.objects.get(pk=row.pk)
            current.seen_at += SECOND
            return current.save()

    in_threads(write, 100)

    row.refresh_from_db()
    assert row.seen_at == START + 100 * SECOND


def test_a_failed_write_frees_the_lock(row):
    with pytest.raises(IntegrityError):
        row.save(force_insert=True)

    assert in_threads(lambda _: add_a_second(row), 1) == [1]


def test_a_rollback_frees_the_lock(row):
    with pytest.raises(IntegrityError), transaction.atomic():
        row.save(force_insert=True)

    assert in_threads(lambda _: add_a_second(row), 1) == [1]


def test_closing_inside_a_transaction_frees_the_lock(row):
    with transaction.atomic():
        connection.close()

    assert in_threads(lambda _: add_a_second(row), 1) == [1]
