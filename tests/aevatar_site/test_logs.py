import json
import logging

import httpx
import pytest
from django.db import OperationalError

from aevatar_site.celery import app
from aevatar_site.logs import DiscreetFormatter, JSONFormatter
from tests.support.waiting import wait_until

TOKEN = "a-callers-token"


@app.task
def fail():
    raise ValueError(TOKEN)


def from_json(record):
    (line,) = JSONFormatter().format(record).splitlines()
    return "\n".join(map(str, json.loads(line).values()))


@pytest.fixture(params=[DiscreetFormatter().format, from_json], ids=["text", "json"])
def printed(request, caplog):
    return lambda: "\n".join(map(request.param, caplog.records))


def test_a_traceback_shows_where_and_what_but_no_values(printed):
    try:
        try:
            raise KeyError(TOKEN)
        except KeyError as error:
            raise RuntimeError(TOKEN) from error
    except RuntimeError:
        logging.getLogger("connected_services").exception("It broke")

    assert TOKEN not in printed()
    assert __file__ in printed()
    assert "\nKeyError\nwhich led to:" in printed()
    assert printed().endswith("\nRuntimeError")


def test_an_outage_keeps_its_explanation(printed):
    logging.getLogger("django").error("It broke", exc_info=OperationalError("disk is full"))

    assert printed().endswith("OperationalError: disk is full")


def test_a_failed_task_does_not_repeat_its_exception(worker, printed):
    fail.delay()

    wait_until(lambda: fail.name in printed())
    assert "ValueError" in printed()
    assert TOKEN not in printed()


def test_outgoing_requests_are_not_logged(printed):
    with httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200))) as client:
        client.get("http://nyxid.test/", params={"q": TOKEN})

    assert printed() == ""


def test_a_failed_request_is_logged_without_its_path(sandbox, agent, owner, printed):
    sandbox.fault(owner, "/oauth/userinfo", status=500)

    assert agent.get(f"/api/tools/{TOKEN}").status_code == 502
    assert "A request was answered with 502" in printed()
    assert TOKEN not in printed()


def test_an_unknown_host_is_logged_without_its_name(agent, printed):
    assert agent.get("/api/me", headers={"Host": TOKEN}).status_code == 400
    assert "A request was refused" in printed()
    assert TOKEN not in printed()
