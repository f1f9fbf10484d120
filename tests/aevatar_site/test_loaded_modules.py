"""What each process of `make run` has imported, which is most of its memory."""

import os
import signal

import pytest

from benchmarks.memory import read_and_write
from benchmarks.processes import family
from tests.support.stack import CHECKOUT, Stack
from tests.support.waiting import wait_until

LIST_MODULES_WHEN_SIGNALLED = """
import os, signal, sys

def list_modules(number, frame):
    with open("listing", "w") as listing:
        print(*sys.modules, file=listing)
    os.rename("listing", f"{os.getpid()}.modules")

signal.signal(signal.SIGUSR2, list_modules)
"""
# With SQLite, the embedded broker and no collector, and before any document or notification.
UNUSED = {
    *("psycopg", "redis", "opentelemetry.sdk", "pdfminer", "mammoth", "apprise", "aiohttp"),
    *("requests", "markdown", "pygments", "httpx._main", "prompt_toolkit"),
}
VIEWS = {
    *("aevatar_site.urls", "console.pages", "workflows.admin", "conversations.admin"),
    *(
        "agent_tools.mcp.views",
        "rest_framework.serializers",
        "drf_spectacular.utils",
        "authlib",
        "markdown_it",
    ),
}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text(LIST_MODULES_WHEN_SIGNALLED)
    with Stack(folder / "data", None, env={"PYTHONPATH": f"{CHECKOUT}:{folder}"}) as stack:
        read_and_write(stack)
        yield stack


def modules_of(stack, pid):
    listing = stack.data_dir / f"{pid}.modules"
    os.kill(pid, signal.SIGUSR2)
    wait_until(listing.exists)
    return set(listing.read_text().split())


def test_the_supervisor_keeps_no_library(first_run):
    loaded = modules_of(first_run, first_run.process.pid)

    assert "aevatar_site.serving.supervisor" in loaded
    assert loaded & {"django", "celery", "kombu", "httpx", "ssl"} == set()


@pytest.mark.parametrize("role", ["worker", "scheduler"])
def test_background_roles_load_no_views(first_run, role):
    loaded = modules_of(first_run, first_run.pid(role))

    assert "connected_services.models" in loaded
    assert loaded & (UNUSED | VIEWS) == set()


def test_the_web_role_is_one_process_that_loads_the_views(first_run):
    [process] = family(first_run.pid("web"))
    loaded = modules_of(first_run, process.pid)

    assert loaded & (UNUSED | VIEWS) == VIEWS
