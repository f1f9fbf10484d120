"""Health routes for load balancers and process managers. They need no credential."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from uuid import uuid4

from django.db import Error, connection, transaction
from django.db.models.functions import Now
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from kombu.exceptions import OperationalError

from aevatar_site import limits
from aevatar_site.celery import app
from aevatar_site.models import WorkerHeartbeat
from connected_services.nyxid import transport
from foundation.database import without_flushing

Check = Callable[[], bool]

_latest: dict[Check, Future[bool]] = {}
_latest_lock = threading.Lock()


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    return _report(database=_database_is_writable)


@require_safe
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    return _report(
        database=_database_is_writable,
        broker=_broker_answers,
        worker=_worker_is_alive,
        nyxid=transport.is_reachable,
    )


def _report(**checks: Check) -> JsonResponse:
    """Run the checks, and respond with 503 if any fails or times out."""
    # They run in threads, so that the request can time out on a server that never answers.
    results = {name: _start_or_join(check) for name, check in checks.items()}
    wait(results.values(), limits.HEALTH_CHECK_TIMEOUT)
    passed = {name: result.done() and result.result() for name, result in results.items()}
    healthy = all(passed.values())
    return JsonResponse({"ok": healthy, "checks": passed}, status=200 if healthy else 503)


def _start_or_join(check: Check) -> Future[bool]:
    """Start a check, or return the run of it that is already in progress."""
    # Requests share a run, so that a stuck check uses only one connection.
    with _latest_lock:
        if check not in _latest or _latest[check].done():
            result: Future[bool] = Future()
            threading.Thread(target=_run, args=[check, result], daemon=True).start()
            _latest[check] = result
        return _latest[check]


def _run(check: Check, result: Future[bool]) -> None:
    try:
        result.set_result(check())
    except (Error, OperationalError, OSError):
        result.set_result(False)
    except Exception as error:
        result.set_exception(error)
    finally:
        connection.close()


def _database_is_writable() -> bool:
    # A database that is locked, full or read-only still answers a read.
    with without_flushing(), transaction.atomic():
        WorkerHeartbeat.objects.create(name=f"health check {uuid4()}", seen_at=Now()).delete()
    return True


def _worker_is_alive() -> bool:
    return WorkerHeartbeat.objects.live().exists()


def _broker_answers() -> bool:
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
    return True
