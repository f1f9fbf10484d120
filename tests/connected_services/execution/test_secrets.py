"""A running stack leaves no credential, body or result where it can be read."""

from base64 import b64decode
from contextlib import contextmanager, suppress
from json import loads

import psutil
import psycopg
from psycopg import sql

from tests.support import servers
from tests.support.client import outcome


def dump(stack):
    if stack.backend == "sqlite":
        return b""
    with psycopg.connect(stack.env["DATABASE_URL"]) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        queries = [sql.SQL("TABLE {}").format(sql.Identifier(*name)) for name in tables.fetchall()]
        return repr([database.execute(query).fetchall() for query in queries]).encode()


def files(stack):
    content = b""
    for path in stack.data_dir.rglob("*"):
        with suppress(FileNotFoundError):
            content += path.read_bytes() if path.is_file() else b""
    return content


def messages(stack):
    if stack.backend == "sqlite":
        raw = [path.read_bytes() for path in (stack.data_dir / "broker").glob("*.json")]
    else:
        with servers.connect_to_redis() as redis:
            raw = redis.lrange(f"{stack.env['AEVATAR_BROKER_PREFIX']}celery", 0, -1)
    return b"".join(message + b64decode(loads(message)["body"]) for message in raw)


@contextmanager
def without_a_worker(stack):
    supervisor = psutil.Process(stack.process.pid)
    supervisor.suspend()
    try:
        stack.kill("worker")
        yield
    finally:
        supervisor.resume()


def test_no_secret_is_in_the_files_the_database_the_broker_or_the_logs(
    api, sandbox, owner, echo, stack
):
    agent = api(sandbox.key(owner, services=[echo]), stack.url)
    person = api(sandbox.token(owner), stack.url)
    private = {"query": {"q": "private-query"}, "body": {"title": "private-body"}}
    echo.fault("POST", drop="after")
    assert agent.write(echo, wait=50, **private).json()["status"] == "uncertain"
    assert agent.read(echo, idempotency_key="k", query=private["query"]).status_code == 200
    waiting = person.write(echo, method="DELETE", **private).json()
    assert outcome(waiting) == ("approval_required", "not_started")

    with without_a_worker(stack):
        queued = agent.write(echo, path="/queued", wait=0, **private).json()
        in_broker = messages(stack)
        everything = files(stack) + dump(stack) + in_broker

    assert queued["call_id"].encode() in in_broker
    assert owner.id.encode() in everything
    assert agent.until(queued)["status"] == "success"
    everything += stack.logs().encode()
    for secret in (agent.credential, person.credential, "private-query", "private-body"):
        assert secret.encode() not in everything
