"""Turn DATABASE_URL into Django's settings for SQLite or PostgreSQL."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from aevatar_site.settings import data_folder, environment

SQLITE_BUSY_TIMEOUT = 30
DEFAULT_POOL_SIZE = 10
POOL_WAIT_TIMEOUT = 10
# Without these, a connection to a host that has vanished waits for as long as TCP does: hours.
NETWORK_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# Left alone, the pool backs off for minutes and stays away long after the server is back.
POOL_RECONNECT_TIMEOUT = 2


def configure(data_dir: Path) -> dict[str, Any]:
    # DATABASE_URL [SQLite]: A `postgresql://` URL.
    url = environment.text("DATABASE_URL")
    if not url:
        return _sqlite(data_dir / "aevatar.sqlite3")
    if url.startswith(("postgres://", "postgresql://")):
        return _postgresql(url)
    raise _malformed_url()


def _sqlite(path: Path) -> dict[str, Any]:
    # SQLite would create the file world-readable. Its journals copy the file's mode.
    with data_folder.as_configuration_error(path):
        if not path.exists():
            path.touch(mode=0o600)
    return {
        "ENGINE": "aevatar_site.db.sqlite",
        "NAME": str(path),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": SQLITE_BUSY_TIMEOUT,
        },
    }


def _postgresql(url: str) -> dict[str, Any]:
    try:
        urlsplit(url)  # django-environ would guess at what this rejects.
        parsed = environ.Env.db_url_config(url)
    except ValueError:
        raise _malformed_url() from None
    if not parsed.get("NAME"):
        raise _malformed_url()
    # AEVATAR_DATABASE_POOL_SIZE: The most PostgreSQL connections that one process opens.
    pool = {
        "min_size": 1,
        "max_size": environment.count("AEVATAR_DATABASE_POOL_SIZE", DEFAULT_POOL_SIZE),
        "timeout": POOL_WAIT_TIMEOUT,
        "reconnect_timeout": POOL_RECONNECT_TIMEOUT,
    }
    return {
        **parsed,
        "ENGINE": "aevatar_site.db.postgresql",
        "OPTIONS": {**NETWORK_TIMEOUTS, **parsed.get("OPTIONS", {}), "pool": pool},
    }


def _malformed_url() -> ImproperlyConfigured:
    return ImproperlyConfigured(
        "DATABASE_URL must be postgresql://USER:PASSWORD@HOST:PORT/NAME, or unset for SQLite."
    )
