import sqlite3
from contextlib import closing

import psycopg


def connect(stack):
    """To a stack's database, behind the gateway's back. Each statement commits by itself."""
    if stack.backend == "postgresql":
        return closing(psycopg.connect(stack.env["DATABASE_URL"], autocommit=True))
    return closing(sqlite3.connect(stack.data_dir / "aevatar.sqlite3", 30, isolation_level=None))
