"""Logs, traces and metrics."""

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "discreet": {
            "class": "aevatar_site.logs.DiscreetFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    # Below WARNING, libraries log URLs, headers, SQL and task arguments.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING"},
        # Its warnings repeat the path of every refused request, which is the caller's text.
        "django.request": {"level": "ERROR"},
        **{
            app: {"level": "INFO"}
            for app in ("aevatar_site", "approvals", "connected_services", "workflows")
        },
    },
}
