"""Health routes for load balancers and process managers. They need no credential."""

from collections.abc import Callable

from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from kombu.exceptions import OperationalError

from aevatar_site.celery import app
from aevatar_site.models import WorkerHeartbeat
from connected_services.nyxid import transport


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    return _report(database=_database_answers())


@require_safe
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    # The network checks come first, so that no pooled connection is held while they wait.
    nyxid = transport.is_reachable()
    broker = _broker_answers()
    database = _database_answers()
    worker = database and _ask_database(WorkerHeartbeat.objects.live().exists)
    return _report(database=database, broker=broker, worker=worker, nyxid=nyxid)


def _report(**checks: bool) -> JsonResponse:
    healthy = all(checks.values())
    return JsonResponse({"ok": healthy, "checks": checks}, status=200 if healthy else 503)


def _database_answers() -> bool:
    def select_one() -> bool:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        return True

    return _ask_database(select_one)


def _ask_database(question: Callable[[], bool]) -> bool:
    try:
        return question()
    except Error:
        return False


def _broker_answers() -> bool:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
