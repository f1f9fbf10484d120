"""Logs, traces and metrics."""

import sys

from aevatar_site.settings import environment

_formatters = {
    "json": {"class": "aevatar_site.logs.JSONFormatter"},
    "text": {
        "class": "aevatar_site.logs.DiscreetFormatter",
        "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
    },
}
_format = environment.choice(
    "AEVATAR_LOG_FORMAT", _formatters, "text" if sys.stderr.isatty() else "json"
)
# In a terminal it would soon scroll away what `serve` has printed.
ACCESS_LOG = environment.flag("AEVATAR_ACCESS_LOG", default=_format == "json")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": _formatters,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _format}},
    # Below WARNING, libraries log URLs, headers, SQL and task arguments.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING"},
        # Its warnings repeat the path of every refused request, which is the caller's text.
        "django.request": {"level": "ERROR"},
        # It would quote a malformed OTEL_EXPORTER_OTLP_HEADERS, token and all.
        "opentelemetry.util.re": {"level": "ERROR"},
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
                "workflows",
            )
        },
    },
}

SERVICE_NAME = environment.text("OTEL_SERVICE_NAME", "aevatar-connect")
TRACES_URL = environment.url("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or environment.url(
    "OTEL_EXPORTER_OTLP_ENDPOINT"
)
