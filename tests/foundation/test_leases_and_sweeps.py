from datetime import timedelta
from unittest import mock

import pytest
from django.db import OperationalError
from django.db.models import F, Q
from django.utils import timezone

from approvals.models import Delivery
from foundation import queue
from foundation.leases import Lease

HOUR = timedelta(hours=1)


@pytest.fixture
def rows(db):
    """Three overdue rows, titled in order of age. Any model with a due time would do."""
    mine = Delivery.objects.filter(channel="test.sweep")
    for title, age in (("b", 2), ("a", 3), ("c", 1)):
        mine.create(channel="test.sweep", event={}, title=title, due_at=timezone.now() - age * HOUR)
    yield mine
    mine.delete()


def test_a_row_that_raises_is_postponed_and_does_not_block_the_rest(rows, caplog):
    handle = mock.Mock(side_effect=[ValueError, None, None])

    queue.sweep(rows, handle)
    queue.sweep(rows, handle)

    assert [each.args[0].title for each in handle.call_args_list] == ["a", "b", "c"]
    assert "Could not sweep delivery" in caplog.text


def test_two_schedulers_handle_each_row_once(rows):
    handled = []

    def handle_and_race(row):
        handled.append(row.title)
        queue.sweep(rows, lambda other: handled.append(other.title))

    queue.sweep(rows, handle_and_race)

    assert handled == ["a", "b", "c"]


def test_a_row_that_changed_since_it_was_read_is_skipped(rows):
    handle = mock.Mock(side_effect=lambda row: rows.update(attempts=F("attempts") + 1))

    queue.sweep(rows, handle, unchanged=["attempts"])

    assert handle.call_count == 1


def test_a_database_outage_ends_the_batch(rows, monkeypatch):
    monkeypatch.setattr(queue, "is_outage", lambda error: True)

    with pytest.raises(OperationalError):
        queue.sweep(rows, mock.Mock(side_effect=OperationalError))


def test_a_replaced_worker_can_neither_renew_nor_release(rows):
    row = rows.filter(title="a")
    first, second = (Lease(row, HOUR, token="attempts", expiry=["due_at"]) for _ in range(2))

    assert first.acquire(Q(attempts=0), attempts=1)
    assert not second.acquire(Q(attempts=0), attempts=1)
    assert (first.renew(), second.renew()) == (True, False)

    assert second.acquire(Q(attempts=1), attempts=2)
    assert (first.renew(), first.release(due_at=timezone.now())) == (False, False)
    assert not second.release(Q(title="other"), due_at=timezone.now())
    assert second.release(due_at=timezone.now())


def test_an_expiry_that_is_also_the_token_follows_each_renewal(rows):
    row = rows.filter(title="a")
    lease = Lease(row, HOUR, token="due_at", expiry=["due_at"])

    assert lease.acquire(Q(due_at__lte=timezone.now()))
    assert (lease.renew(), lease.renew()) == (True, True)

    row.update(due_at=timezone.now())
    assert not lease.renew()
