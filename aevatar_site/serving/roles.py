"""The programs that `aevatar serve` runs, and how it knows that each is ready."""

import math
import os
import resource
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from django.conf import settings

from aevatar_site.serving import probes
from aevatar_site.serving.child import Role
from aevatar_site.serving.ports import Address
from connected_services.limits import WATCHDOG_GRACE

# Seconds between SIGTERM and SIGKILL. A write that is cut off is later reported as uncertain.
WORKER_GRACE_PERIOD = 8
GRACE_PERIOD = 2
OPEN_FILES = 10_240

AEVATAR = (sys.executable, "-m", "aevatar_site")
SANDBOX_OPERATOR = "00000000-0000-4000-8000-000000000001"


def web(address: Address) -> Role:
    command = [
        *(sys.executable, "-m", "aevatar_site.serving.web_server"),
        *("--address", str(address.ip), "--port", str(address.port)),
        *("--workers", str(settings.WEB_WORKERS), "--blocking-threads", str(settings.WEB_THREADS)),
        *("--backpressure", str(settings.WEB_CONNECTIONS)),
    ]
    is_ready = partial(probes.is_healthy, str(address.reachable_ip), address.port)
    return Role("web", command, GRACE_PERIOD, is_ready)


def worker() -> Role:
    return Role("worker", [*AEVATAR, "worker"], WORKER_GRACE_PERIOD, reports_ready=True)


def scheduler() -> Role:
    return Role("scheduler", [*AEVATAR, "scheduler"], GRACE_PERIOD)


def with_long_grace_period(role: Role) -> Role:
    """Return the role with a grace period long enough to finish any call in flight."""
    # For one of several hosts: the others take new work while this one stops.
    longest_call = settings.PROXY_TIMEOUT + WATCHDOG_GRACE.total_seconds()
    return replace(role, grace_period=math.ceil(longest_call))


def raise_open_file_limit() -> None:
    # A waiting call needs two sockets, and many systems limit a process to 1,024 open files.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def sandbox(address: Address, public_url: str, services: Path | None) -> Role:
    command = [
        *(sys.executable, "-m", "nyxid_sandbox", "--port", str(address.port)),
        *("--state-dir", str(settings.DATA_DIR / "sandbox")),
        *("--redirect-uri", f"{public_url}/auth/callback"),
        *("--redirect-uri", f"{public_url}/api/oauth/nyxid-callback"),
        *(("--services", str(services)) if services else ()),
    ]
    is_ready = partial(probes.accepts_connections, str(address.ip), address.port)
    return Role("sandbox", command, GRACE_PERIOD, is_ready)


def sandbox_settings(address: Address) -> dict[str, str]:
    """Return the variables that point the other children at the sandbox."""
    return {
        "NYXID_URL": address.url,
        "NYXID_CLIENT_ID": "aevatar-connect",
        "NYXID_CLIENT_SECRET": "sandbox-client-secret",
        "NYXID_BROKER_CLIENT_ID": "aevatar-connect-broker",
        "NYXID_BROKER_CLIENT_SECRET": "sandbox-client-secret",
        "AEVATAR_OPERATORS": os.environ.get("AEVATAR_OPERATORS", SANDBOX_OPERATOR),
    }
