"""One page of Prometheus metrics for all the processes under a supervisor."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread

from django.db import Error, connection
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from aevatar_site.models import SchedulerHeartbeat, WorkerHeartbeat
from aevatar_site.serving.ports import Address
from connected_services.models.call import UNDER_WAY, UNRESOLVED, Call

# Seconds. Prometheus gives up on a scrape after 10, and would never learn of an outage.
DATABASE_WAIT = 3


@contextmanager
def serving(address: Address) -> Iterator[dict[str, str]]:
    """Serve the metrics. Yield the environment that makes child processes report to this server."""
    with TemporaryDirectory(prefix="aevatar-metrics-") as folder:
        registry = CollectorRegistry()
        MultiProcessCollector(registry, folder)
        registry.register(Backlog())
        server, _ = start_http_server(address.port, str(address.ip), registry)
        try:
            yield {"PROMETHEUS_MULTIPROC_DIR": folder}
        finally:
            server.shutdown()
            server.server_close()


class Backlog(Collector):
    """Gauges read from the database at each scrape, so every host gives the same figures."""

    def collect(self) -> list[GaugeMetricFamily]:
        found: SimpleQueue[list[GaugeMetricFamily]] = SimpleQueue()
        Thread(target=lambda: found.put(_gauges()), daemon=True).start()
        try:
            gauges = found.get(timeout=DATABASE_WAIT)
        except Empty:
            gauges = []
        is_up = GaugeMetricFamily("aevatar_database_up", "1 if it answered.", bool(gauges))
        return [*gauges, is_up]


def _gauges() -> list[GaugeMetricFamily]:
    try:
        return [_unresolved_calls(), _lateness(), _workers(), _schedulers()]
    except Error:
        return []
    finally:
        connection.close()


def _unresolved_calls() -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(
        "aevatar_calls_unresolved", "Queued, waiting, running or uncertain.", labels=["status"]
    )
    under_way = Call.objects.filter(UNDER_WAY).order_by()
    counts = dict(under_way.values_list("status").annotate(Count("pk")))
    for status in UNRESOLVED:
        gauge.add_metric([status.value], counts.get(status, 0))
    return gauge


def _lateness() -> GaugeMetricFamily:
    now = timezone.now()
    oldest = Call.objects.filter(due_at__lte=now).aggregate(oldest=Min("due_at"))["oldest"]
    return GaugeMetricFamily(
        "aevatar_sweep_lateness_seconds",
        "How long the most overdue call has waited for a scheduler.",
        (now - (oldest or now)).total_seconds(),
    )


def _workers() -> GaugeMetricFamily:
    alive = WorkerHeartbeat.objects.live().count()
    return GaugeMetricFamily("aevatar_workers", "Workers that are taking tasks.", alive)


def _schedulers() -> GaugeMetricFamily:
    alive = SchedulerHeartbeat.objects.live().count()
    return GaugeMetricFamily("aevatar_schedulers", "Schedulers that are sweeping.", alive)
