"""The `aevatar` command, which is the installed form of manage.py."""

import atexit
import gc
import signal
import sys


def main() -> None:
    # Or Python would take every module apart as it exits, a sixth of a short command's time.
    atexit.register(gc.freeze)
    try:
        # These two load no settings, which would make a data folder on a client's machine.
        # Each branch imports only what it needs, to start quickly.
        if sys.argv[1:3] == ["audit", "verify"]:
            from connected_services.audit_chain import verify_command

            sys.exit(verify_command.main(sys.argv[3:]))
        if sys.argv[1:2] == ["workflows"]:
            from workflows.command import main as workflows_command

            sys.exit(workflows_command.main(sys.argv[2:]))
        _manage()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _manage() -> None:
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        _load_settings()
        execute_from_command_line(["aevatar", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(f"aevatar: {error}")


def _load_settings() -> None:
    from django.conf import settings

    from aevatar_site.doctor.report import report_unloadable_settings

    # Otherwise Django would continue without its apps, and report our commands as unknown.
    try:
        settings.INSTALLED_APPS  # noqa: B018
    except Exception as error:
        if sys.argv[1:2] == ["doctor"]:
            sys.exit(report_unloadable_settings(error))
        raise
