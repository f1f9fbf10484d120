"""Statements must store and load exactly what the ORM would."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError, connection
from django.forms import model_to_dict

from connected_services.models import Call, VaultEntry
from foundation import statements
from foundation.database import without_flushing
from foundation.prepared import prepared

pytestmark = pytest.mark.usefixtures("db")

MOMENT = datetime(2100, 1, 2, 3, 4, 5, 678, tzinfo=UTC)


@prepared
def calls_until(call_id, moment):
    return Call.objects.select_related("approval").filter(pk=call_id, created_at__lte=moment)


def selected(call):
    (found,) = calls_until(call.pk, call.created_at)
    return found


def test_a_row_is_the_same_whichever_of_the_two_wrote_or_read_it(
    agent, tracker, django_assert_num_queries
):
    receipt = agent.invoke(tracker, method="DELETE", relative_path="/issues/1").json()
    original = Call.objects.get(pk=receipt["call_id"])
    found = selected(original)
    with django_assert_num_queries(0):
        approval = found.approval
    assert model_to_dict(found) == model_to_dict(original)
    assert model_to_dict(approval) == model_to_dict(original.approval)
    assert calls_until(original.pk, original.created_at - timedelta(microseconds=1)) == []

    facts = {"cited_skill": {"name": "%s é"}, "unclear_at": MOMENT, "request_digest": "other"}
    copy = Call(**{f.attname: getattr(original, f.attname) for f in Call._meta.fields[1:]} | facts)
    copy.due_at = None
    statements.insert(copy)

    assert model_to_dict(Call.objects.get(pk=copy.pk)) == model_to_dict(copy)
    assert model_to_dict(selected(copy)) == model_to_dict(copy)
    copy.delete()


def test_an_update_changes_only_rows_that_match_every_condition(owner):
    statements.insert(VaultEntry(owner.id, "second", None))

    def expire(ciphertext):
        where = {"name": owner.id, "ciphertext": ciphertext}
        return statements.update(VaultEntry, where, {"expires_at": MOMENT})

    assert (expire("first"), expire("second")) == (0, 1)
    assert VaultEntry.objects.get(name=owner.id).expires_at == MOMENT
    VaultEntry.objects.filter(name=owner.id).delete()


def test_rows_are_inserted_together_or_not_at_all(owner):
    first, second = f"{owner.id}:1", f"{owner.id}:2"
    mine = VaultEntry.objects.filter(name__startswith=owner.id).order_by("name")
    statements.insert(VaultEntry(second, "old", MOMENT))
    entries = [VaultEntry(first, "new", None), VaultEntry(second, "newer", None)]

    with pytest.raises(IntegrityError):
        statements.insert_all(entries)
    assert list(mine.values_list()) == [(second, "old", MOMENT)]

    statements.insert_all(entries, overwrite=True)
    assert list(mine.values_list()) == [(first, "new", None), (second, "newer", None)]
    mine.delete()


def test_commits_wait_for_the_disk_again_after_a_failure():
    def level():
        with connection.cursor() as cursor:
            return cursor.execute("PRAGMA synchronous").fetchone()[0]

    with pytest.raises(LookupError, match="1"), without_flushing():
        raise LookupError(level())

    assert level() == 2
