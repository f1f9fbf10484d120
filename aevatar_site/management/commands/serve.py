import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from aevatar_site.backups import recovery
from aevatar_site.observing import exporter
from aevatar_site.serving import banner, ports, roles
from aevatar_site.serving.migration import migrate
from aevatar_site.serving.plan import Plan
from aevatar_site.serving.ports import Address
from aevatar_site.settings import environment

ROLE_NAMES = ("web", "worker", "scheduler")


class Command(BaseCommand):
    help = "Migrate, then run the web server, the worker and the scheduler until stopped."
    # They find mistakes in the source, so `make lint` runs them.
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--host", type=ports.host, default=ports.LOOPBACK, help="default: %(default)s")
        add("--port", type=ports.port, default=8000, help="default: %(default)s")
        add("--only", choices=ROLE_NAMES, help="run just this process")
        add("--metrics-port", type=ports.port, metavar="PORT", help="serve Prometheus metrics")
        add("--metrics-host", type=ports.host, default=ports.LOOPBACK, help="default: %(default)s")
        add("--sandbox", action="store_true", help="use a local stand-in for NyxID")
        add("--sandbox-port", type=ports.port, metavar="PORT", help="default: the next port")
        add("--sandbox-services", type=Path, metavar="FILE", help="your own APIs, in YAML")

    def handle(self, **options: Any) -> None:
        names = [options["only"]] if options["only"] else ROLE_NAMES
        address = Address(options["host"], options["port"])
        sandbox = _sandbox_address(address, options)
        if not sandbox and not settings.NYXID_URL:
            raise CommandError("NYXID_URL is not set. Set it, or try the gateway with --sandbox.")
        if "web" in names:
            address.require_free("--port")
        public_url = settings.PUBLIC_URL if environment.text("AEVATAR_PUBLIC_URL") else address.url
        variables = {**os.environ, "AEVATAR_PUBLIC_URL": public_url}
        if sandbox:
            variables |= roles.sandbox_settings(sandbox)
        available = [roles.web(address), roles.worker(), roles.scheduler()]
        if options["only"]:
            available = [roles.with_long_grace_period(role) for role in available]
        stages = [[role for role in available if role.name in names]]
        if sandbox:
            stages.insert(0, [roles.sandbox(sandbox, public_url, options["sandbox_services"])])
        plan = Plan(
            stages,
            banner=banner.pages(public_url) if "web" in names else "",
            tour=[*roles.AEVATAR, "sandbox_tour"] if sandbox and "web" in names else (),
            log_format=settings.TEXT_LOG_FORMAT,
        )

        migrate()
        recovery.require_finished()
        connection.close()
        roles.raise_open_file_limit()
        if options["metrics_port"]:
            # The exporter reads the database, so this process keeps Django.
            with exporter.serving(_metrics_address(options)) as counting:
                plan.run(variables | counting)
        else:
            plan.run_in_new_interpreter(variables)


def _metrics_address(options: dict[str, Any]) -> Address:
    if options["metrics_port"] == options["port"] and options["only"] in (None, "web"):
        raise CommandError("--metrics-port must differ from --port.")
    address = Address(options["metrics_host"], options["metrics_port"])
    address.require_free("--metrics-port")
    return address


def _sandbox_address(web: Address, options: dict[str, Any]) -> Address | None:
    port, services = options["sandbox_port"], options["sandbox_services"]
    if not options["sandbox"]:
        if port or services:
            raise CommandError("--sandbox-port and --sandbox-services need --sandbox.")
        return None
    if not web.ip.is_loopback:
        raise CommandError("--sandbox lets anyone sign in, so --host must be a loopback address.")
    if services and not services.is_file():
        raise CommandError(f"--sandbox-services: there is no file {services}.")
    if not port:
        return ports.free_address(web.port + 1)
    if port == web.port:
        raise CommandError("--sandbox-port must differ from --port.")
    address = Address(ports.LOOPBACK, port)
    address.require_free("--sandbox-port")
    return address
