"""Logs, traces and metrics."""

import sys

from aevatar_site.settings import environment

_TEXT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
_formatters = {
    "json": {"class": "aevatar_site.logs.JSONFormatter"},
    "text": {
        "class": "aevatar_site.logs.DiscreetFormatter",
        "format": _TEXT,
    },
}
# AEVATAR_LOG_FORMAT [`text` in a terminal, else `json`]: The format of log lines.
_format = environment.choice(
    "AEVATAR_LOG_FORMAT", _formatters, "text" if sys.stderr.isatty() else "json"
)
TEXT_LOG_FORMAT = _TEXT if _format == "text" else None
# In a terminal it would soon scroll away what `serve` has printed.
# AEVATAR_ACCESS_LOG [`true` with `json`]: Whether each request and task is logged.
ACCESS_LOG = environment.flag("AEVATAR_ACCESS_LOG", default=_format == "json")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": _formatters,
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": _format},
        "nowhere": {"class": "logging.NullHandler"},
    },
    # Below WARNING, libraries log URLs, headers, SQL and task arguments.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING"},
        # Its warnings repeat the path of every refused request, which is the caller's text.
        "django.request": {"level": "ERROR"},
        # It would quote a malformed OTEL_EXPORTER_OTLP_HEADERS, token and all.
        "opentelemetry.util.re": {"level": "ERROR"},
        # Even their warnings quote a notification's URL, or parts of it, which are secrets.
        "apprise": {"handlers": ["nowhere"], "propagate": False},
        "urllib3": {"handlers": ["nowhere"], "propagate": False},
        # The web server would print an exception's message, in a format of its own.
        "_granian": {"handlers": [], "propagate": True},
        **{
            app: {"level": "INFO"}
            for app in (
                "aevatar_site",
                "agent_tools",
                "approvals",
                "connected_services",
                "console",
                "conversations",
                "foundation",
                "host_sign_in",
                "workflows",
            )
        },
    },
}

# OTEL_SERVICE_NAME: The service's name in traces.
SERVICE_NAME = environment.text("OTEL_SERVICE_NAME", "aevatar-connect")
# OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: A collector's full address for traces.
# OTEL_EXPORTER_OTLP_ENDPOINT: A collector that takes OTLP over HTTP, such as
#   `http://collector:4318`. Setting either address turns traces on.
TRACES_URL = environment.url("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or environment.url(
    "OTEL_EXPORTER_OTLP_ENDPOINT"
)
