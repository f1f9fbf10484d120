"""The Celery application. Its settings are the CELERY_ names in settings/infrastructure.py."""

from typing import Any

from celery import Celery, signals

app = Celery("aevatar")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.steps["consumer"].add("aevatar_site.heartbeat:Heartbeat")


@signals.setup_logging.connect
def keep_django_logging(**kwargs: Any) -> None:
    """Do nothing: Celery leaves logging alone when this signal has a receiver."""
