"""A long history, loaded with SQL by copying rows that the gateway really wrote."""

from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from approvals.models import Approval
from connected_services.limits import ROWS_PER_SEAL
from connected_services.models import AuditEvent, AuditSeal, Call, Tally, TallyMark, VaultEntry
from console.overview import totals
from console.overview.periods import GRAINS
from workflows.models import Run

# Seconds between one row and the next: a million reach back 58 days.
SPACING = 5
# Of ten rows, the one at this place is someone else's, and those at these are writes.
OTHERS = 9
WRITES = "(1, 2, 3)"
OTHER_OWNERS = 500
# Of each grain, for each of them.
OTHERS_TALLIES = 30
# Every list has enough to fill its first page.
PAGE = 60

DIALECTS = {
    "sqlite": {
        "numbers": "WITH RECURSIVE numbers(n) AS "
        "(SELECT {count} UNION ALL SELECT n - 1 FROM numbers WHERE n > 1) ",
        "uuid": "printf('%08x%024x', (n * 2654435761) % 4294967296, n)",
        "room": "PRAGMA cache_size = -500000",
        # SQLite settles a tie between two indexes by the order in which they were made.
        "indexes": "SELECT name, sql FROM sqlite_master "
        "WHERE type = 'index' AND tbl_name = %s AND sql IS NOT NULL ORDER BY rowid",
        "time": f"datetime('now', (-{SPACING} * n) || ' seconds')",
    },
    "postgresql": {
        "numbers": "WITH numbers(n) AS (SELECT generate_series({count}::bigint, 1, -1)) ",
        "uuid": "md5(n::text)::uuid",
        "room": "SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL maintenance_work_mem = '256MB'",
        "indexes": "SELECT indexname, indexdef FROM pg_indexes "
        "WHERE tablename = %s AND indexname <> tablename || '_pkey'",
        "time": f"now() - n * interval '{SPACING} seconds'",
    },
}


def load(count: int, owner: str, read: Call, write: Call, approval: Approval, run: Run) -> None:
    """`count` calls and audit events, and a tenth as many approvals, runs and vault entries.

    Nine in ten are `owner`'s, and half of the rest one other account's. A third of the writes are
    the very request that `write` made.
    """
    uuid, time = (DIALECTS[connection.vendor][name] for name in ("uuid", "time"))
    whose = (
        f"CASE WHEN n % 10 <> {OTHERS} THEN '{owner}' WHEN n % 20 = {OTHERS} THEN 'other-0' "
        f"ELSE 'other-' || (n / 20 % {OTHER_OWNERS}) END"
    )
    common = {"id": uuid, "owner": whose, "created_at": time}
    call = common | {
        "sent_at": time,
        "ended_at": time,
        "service_slug": "'service-' || (n % 7)",
        "path": "'/issues/' || n",
    }
    event = AuditEvent.objects.get(call_id=read.pk)
    with transaction.atomic(), _indexed_afterwards(Call), _indexed_afterwards(AuditEvent):
        _copy(read, count, f"n % 10 NOT IN {WRITES}", **call)
        _copy(
            write,
            count,
            f"n % 10 IN {WRITES}",
            **call,
            request_digest="CASE WHEN n % 10 = 1 THEN request_digest ELSE 'v1:' || n END",
            idempotency_key="CASE WHEN n % 10 = 2 THEN 'key-' || n ELSE '' END",
            resource_id="'record-' || n",
        )
        _copy(event, count, owner=whose, created_at=time, call_id=uuid, id=None)
        _copy(approval, max(count // 10, PAGE), **common, call_id=uuid, decided_at=time)
        _copy(run, max(count // 10, PAGE), id=uuid, created_at=time)
        kept = VaultEntry.objects.filter(expires_at__gt=timezone.now() + timedelta(hours=1))
        _copy(kept.earliest("name"), count // 10, name="'copy:' || n")
        _as_if_swept(owner, count)
    with connection.cursor() as cursor:
        # What a server that had grown this way would have done by now.
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)" if is_sqlite else "VACUUM ANALYZE")
    connection.close()


@contextmanager
def _indexed_afterwards(model):
    """Building an index is quicker than filling it row by row."""
    dialect = DIALECTS[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(dialect["room"])
        cursor.execute(dialect["indexes"], [model._meta.db_table])
        indexes = cursor.fetchall()
        for name, _ in indexes:
            cursor.execute(f'DROP INDEX "{name}"')
        yield
        for _, definition in indexes:
            cursor.execute(definition)


def _copy(row, count, where="TRUE", **changed):
    """Oldest first. A column changed to None is left to the database."""
    quote, meta = connection.ops.quote_name, row._meta
    values = {field.column: quote(field.column) for field in meta.concrete_fields} | changed
    values = {name: value for name, value in values.items() if value}
    numbers = DIALECTS[connection.vendor]["numbers"].format(count=count)
    statement = (
        f"{numbers} INSERT INTO {meta.db_table} ({', '.join(map(quote, values))}) "
        f"SELECT {', '.join(values.values())} FROM {meta.db_table} CROSS JOIN numbers "
        f"WHERE {where}"
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"{statement.replace('%', '%%')} AND {meta.pk.column} = %s",
            [meta.pk.get_db_prep_value(row.pk, connection)],
        )


def _as_if_swept(owner, count):
    """The sweeps that follow the audit trail have kept up with it."""
    last = AuditEvent.objects.aggregate(last=Max("id"))["last"]
    TallyMark.objects.update_or_create(pk=1, defaults={"event_id": last})
    seal = AuditSeal.objects.latest("number")
    seals = -(-count // ROWS_PER_SEAL)
    number = f"{seal.number + seals + 1} - n"
    highest_id = f"({last} - (n - 1) * {ROWS_PER_SEAL})"
    line = f"""'{{"highest_id":' || {highest_id} || '}}'"""
    _copy(seal, seals, number=number, highest_id=highest_id, line=line)
    Tally.objects.all().delete()
    # Every bar is drawn however short the history is. A longer one fills more ranges of duration.
    ranges = range(30, 30 + min(count // 20, 60))
    counts = {totals.READS: count, totals.WRITES: count, "success": count, "error": count} | {
        f"{measure}:{index}": 1
        for measure in (totals.LATENCY, totals.APPROVAL_WAIT)
        for index in ranges
    }
    others = [f"other-{n}" for n in range(min(count // 200, OTHER_OWNERS))]
    now = timezone.now()
    Tally.objects.bulk_create(
        Tally(
            owner=each,
            period=grain.key,
            start=grain.start_of(now) - back * grain.step,
            counts=counts if each == owner else {},
        )
        for each in (owner, *others)
        for grain in GRAINS
        for back in range(grain.kept_for // grain.step if each == owner else OTHERS_TALLIES)
    )
