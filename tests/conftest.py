"""Fixtures for the whole suite.

Tests share one database and never empty it: the audit table is append-only, and a worker runs
beside them. A test keeps apart from the others by making its own users in the sandbox.
"""

import os

import hypothesis
import pytest
from celery.contrib.testing.worker import start_worker
from django.conf import settings
from django.core.management import call_command
from django.test import override_settings
from playwright.sync_api import sync_playwright

from aevatar_site.celery import app
from tests.support import chromium, servers
from tests.support.chat import MODEL
from tests.support.fragile import FragileStack
from tests.support.sandbox import Sandbox
from tests.support.stack import Stack

pytest_plugins = [
    "tests.support.caps",
    "tests.support.cast",
    "tests.support.providers",
    "tests.support.receivers",
]

# `make test-fast` runs the tests that start no process, and these few against the sandbox.
MAIN_PATHS = (
    "agent_tools/services/test_reads.py",
    "approvals/test_decisions.py",
    "connected_services/execution/test_repeats.py",
    "conversations/test_turns.py",
    "workflows/test_main_job.py",
)
START_PROCESSES = ("aevatar_site/", "contract/", "nyxid_sandbox/", "test_tutorials", "upgrades/")
SHARED_STACKS = ("stack", "fragile")
LONG = (*START_PROCESSES, "benchmarks/", "corpus/", "hostile/")

Stack.forks = True

hypothesis.settings.register_profile("quick", max_examples=200, derandomize=True, deadline=None)
hypothesis.settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Tests run in several processes, a group at a time: those of one stack, or of one file."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(shared_stack(item) or path_of(item)))
        if is_fast(item):
            item.add_marker(pytest.mark.fast)
    yield
    # The longest groups start first, so that no process is left to finish one alone.
    items.sort(key=lambda item: (shared_stack(item), path_of(item).startswith(LONG)), reverse=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """Stop a shared stack after its last test, or it would poll for the rest of the run."""
    try:
        return (yield)
    finally:
        if nextitem and shared_stack(nextitem) != shared_stack(item):
            for name in item.funcargs.keys() & SHARED_STACKS:
                item.funcargs[name].stop()


def path_of(item):
    return item.nodeid.partition("::")[0].removeprefix("tests/")


def shared_stack(item):
    for name in SHARED_STACKS:
        if name in item.fixturenames:
            return f"{name}-{item.callspec.params['backend']}"
    return ""


def is_fast(item):
    path = path_of(item)
    if shared_stack(item) or "browser" in item.fixturenames or path.startswith(START_PROCESSES):
        return False
    return "sandbox" not in item.fixturenames or path in MAIN_PATHS


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


def fail_if_skipped_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """Migrate the SQLite file in the throw-away data folder, and leave it open to the worker."""
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        yield


@pytest.fixture
def db(django_db_setup):
    """The database, with no transaction round the test and no flush after it."""


@pytest.fixture
def _django_db_helper(db):
    """Make pytest-django's `django_db` mark and `transactional_db` mean the same as `db`."""


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    sandbox = Sandbox.start(tmp_path_factory.mktemp("sandbox"))
    with override_settings(NYXID_URL=sandbox.url):
        yield sandbox
    sandbox.stop()


@pytest.fixture(scope="session")
def worker(django_db_setup):
    """A real worker in a thread of this process, where a test's `settings` reach it."""
    with start_worker(
        app,
        pool=settings.CELERY_WORKER_POOL,
        concurrency=settings.CELERY_WORKER_CONCURRENCY,
        perform_ping_check=False,
    ) as worker:
        yield worker


@pytest.fixture(scope="session")
def browser():
    if not chromium.find():
        pytest.skip("Chromium is not on PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright leaves an event loop running, which Django takes for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        browser = chromium.launch(playwright)
        yield browser
        browser.close()


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def backend(request):
    """SQLite with the embedded broker, then PostgreSQL with Redis."""
    if request.param == "postgresql" and (reason := servers.why_unavailable()):
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="session")
def stack(backend, sandbox, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp(backend)
    env = {"AEVATAR_PROXY_TIMEOUT": "3", "AEVATAR_LLM_MODEL": MODEL}
    with Stack(data_dir, sandbox.url, backend, env) as stack:
        yield stack


@pytest.fixture(scope="session")
def fragile(backend, sandbox, tmp_path_factory):
    with FragileStack(tmp_path_factory.mktemp("fragile"), sandbox.url, backend) as stack:
        yield stack
