"""Whether a statement scans a table that grows: by its plan, and by how much it really reads.

The plan alone would not do. Reading all of one owner's rows through an index is no "scan" to a
database, and is just as slow when that owner has most of them.
"""

import re
from contextlib import contextmanager

from django.db import connection, transaction

GROWING = (
    "approvals_approval",
    "connected_services_auditevent",
    "connected_services_call",
    "connected_services_vaultentry",
    "workflows_run",
)
# What a statement may spend for each row that a list is allowed to read.
SQLITE_STEPS = 120
POSTGRESQL_ROWS = 6


@contextmanager
def recording():
    """Yields the statements, with their parameters, that name a growing table."""
    statements = []

    def record(execute, sql, params, many, context):
        if not sql.startswith("INSERT") and any(f'"{table}"' in sql for table in GROWING):
            statements.append((sql, params))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(record):
        yield statements


def scan_in(sql, params, allowed_rows):
    """Says how the statement scans, or gives None."""
    inspect = _in_sqlite if connection.vendor == "sqlite" else _in_postgresql
    with transaction.atomic(), connection.cursor() as cursor:
        found = inspect(cursor, sql, params, allowed_rows)
        transaction.set_rollback(True)
    return found and f"{found}: {re.sub(r'^SELECT .*? FROM', 'SELECT … FROM', sql)}"


def _in_sqlite(cursor, sql, params, allowed_rows):
    aliases = [alias for table, alias in re.findall(r'"(\w+)" ([A-Z]\d+)', sql) if table in GROWING]
    plan = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", params).fetchall()]
    for line in plan:
        if (scan := re.fullmatch(r"SCAN (\w+)", line)) and scan[1] in (*GROWING, *aliases):
            return line
    hundreds = []
    connection.connection.set_progress_handler(lambda: hundreds.append(None), 100)
    try:
        cursor.execute(sql, params).fetchall()
    finally:
        connection.connection.set_progress_handler(None, 0)
    steps = 100 * len(hundreds)
    return f"{steps} steps in {plan}" if steps > allowed_rows * SQLITE_STEPS else None


def _in_postgresql(cursor, sql, params, allowed_rows):
    cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", params)
    for node in _nodes(cursor.fetchone()[0][0]["Plan"]):
        if (table := node.get("Relation Name")) not in GROWING:
            continue
        removed = sum(count for name, count in node.items() if name.startswith("Rows Removed"))
        rows = (node["Actual Rows"] + removed) * node["Actual Loops"]
        if node["Node Type"] == "Seq Scan" or rows > allowed_rows * POSTGRESQL_ROWS:
            return f"{node['Node Type']} of {rows} rows of {table} {node.get('Index Name', '')}"
    return None


def _nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from _nodes(child)
