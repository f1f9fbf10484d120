"""Logs, traces and metrics of Celery tasks, which inherit their request's id and trace."""

from typing import Any

from celery import Task, signals, states
from opentelemetry.trace import SpanKind
from prometheus_client import Histogram

from aevatar_site.observing.work import Work, propagator
from connected_services.nyxid.metrics import LATENCIES
from foundation import telemetry

_durations = Histogram(
    "aevatar_task_seconds", "Time a worker spent on a task.", ["task", "state"], buckets=LATENCIES
)


def connect() -> None:
    signals.before_task_publish.connect(_add_trace_headers)
    signals.task_prerun.connect(_begin)
    signals.task_postrun.connect(_finish)


def _add_trace_headers(headers: dict[str, Any], **signal: Any) -> None:
    headers["request_id"] = telemetry.facts().get("request_id", "")
    propagator.inject(headers)


def _begin(task: Task, **signal: Any) -> None:
    message: Any = task.request
    message.work = Work(
        SpanKind.CONSUMER, message.get("request_id", ""), message.get("traceparent", "")
    )


def _finish(task: Task, state: str, **signal: Any) -> None:
    work: Work = task.request.get("work")
    name, outcome = task.name.rpartition(".")[2], state.lower()
    attributes = {"celery.task_name": name, "celery.state": outcome}
    seconds = work.finish(name, attributes, outcome=outcome, failed=state == states.FAILURE)
    _durations.labels(name, outcome).observe(seconds)
