"""Scratch space on the local PostgreSQL and Redis, removed afterwards."""

import os
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import redis

DATABASE_URL = os.environ.get("TEST_DATABASE_URL", "postgresql:///postgres")
BROKER_URL = os.environ.get("TEST_BROKER_URL", "redis://127.0.0.1:6379/0")
CONNECT_TIMEOUT = 3


def why_unavailable():
    """Say which server cannot be used, or return None when both can."""
    try:
        with connect_to_postgresql() as server:
            query = "SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user"
            if not server.execute(query).fetchone()[0]:
                return "the PostgreSQL user may not create databases: set TEST_DATABASE_URL"
    except psycopg.OperationalError:
        return "PostgreSQL is not reachable: start it, or set TEST_DATABASE_URL"
    try:
        with connect_to_redis() as server:
            server.ping()
    except redis.RedisError:
        return "Redis is not reachable: start it, or set TEST_BROKER_URL"
    return None


def connect_to_postgresql():
    return psycopg.connect(DATABASE_URL, autocommit=True, connect_timeout=CONNECT_TIMEOUT)


def connect_to_redis():
    return redis.Redis.from_url(BROKER_URL, socket_connect_timeout=CONNECT_TIMEOUT)


@contextmanager
def scratch_space():
    """Yield the settings of an empty database and of a Redis key prefix that nothing else uses."""
    name = f"aevatar_test_{uuid.uuid4().hex}"
    parts = urlsplit(DATABASE_URL)
    with connect_to_postgresql() as server:
        server.execute(f"CREATE DATABASE {name}")
    try:
        yield {
            "DATABASE_URL": f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".rstrip("?"),
            "BROKER_URL": BROKER_URL,
            "AEVATAR_BROKER_PREFIX": f"{name}:",
        }
    finally:
        with connect_to_postgresql() as server:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
        with connect_to_redis() as server:
            for key in server.scan_iter(f"{name}:*"):
                server.delete(key)
