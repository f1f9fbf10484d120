import logging

import httpx
import pytest
from django.db import OperationalError

from aevatar_site.celery import app
from aevatar_site.logs import DiscreetFormatter
from tests.support.waiting import wait_until

TOKEN = "a-callers-token"


@app.task
def fail():
    raise ValueError(TOKEN)


@pytest.fixture
def printed(caplog):
    return lambda: "\n".join(map(DiscreetFormatter().format, caplog.records))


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
