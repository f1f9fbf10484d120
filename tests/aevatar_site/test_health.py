from datetime import timedelta
from unittest.mock import patch

import httpx
import kombu
import pytest
from django.db import OperationalError

from aevatar_site.celery import app
from aevatar_site.models import WorkerHeartbeat
from tests.support.stack import free_port
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def all_is_well(sandbox, worker):
    wait_until(WorkerHeartbeat.objects.live().exists)


def failing_checks(response):
    assert (response.status_code, response.json()["ok"]) == (503, False)
    return {name for name, passed in response.json()["checks"].items() if not passed}


def test_a_running_stack_is_healthy_and_ready(stack):
    healthz, readyz = httpx.get(f"{stack.url}/healthz"), httpx.get(f"{stack.url}/readyz")

    assert (healthz.status_code, readyz.status_code) == (200, 200)
    assert healthz.json() == {"ok": True, "checks": {"database": True}}
    assert readyz.json() == {
        "ok": True,
        "checks": {"database": True, "broker": True, "worker": True, "nyxid": True},
    }


def test_without_nyxid_it_is_healthy_but_not_ready(client, settings):
    settings.NYXID_URL = f"http://127.0.0.1:{free_port()}"

    assert client.get("/healthz").status_code == 200
    assert failing_checks(client.get("/readyz")) == {"nyxid"}


def test_without_a_broker_it_is_not_ready(client):
    dead = kombu.Connection(f"redis://127.0.0.1:{free_port()}")

    with patch.object(app, "connection_for_write", return_value=dead):
        assert failing_checks(client.get("/readyz")) == {"broker"}


def test_a_worker_whose_heartbeat_has_expired_does_not_count(client):
    with patch("aevatar_site.models.HEARTBEAT_LIFETIME", timedelta(seconds=-60)):
        assert failing_checks(client.get("/readyz")) == {"worker"}


def test_without_a_database_it_is_neither(client):
    with patch("aevatar_site.health.WorkerHeartbeat") as heartbeats:
        heartbeats.objects.create.side_effect = OperationalError
        heartbeats.objects.live.side_effect = OperationalError

        assert failing_checks(client.get("/healthz")) == {"database"}
        assert failing_checks(client.get("/readyz")) == {"database", "worker"}
