"""Signed-in visitors: an HTTP client, or a page in Chromium, for any sandbox user.

Import the fixtures that you need into a conftest.py.
"""

import html
import re
import socketserver
import threading
from contextlib import ExitStack
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.client import Api
from tests.support.waiting import PATIENCE

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


class Visitor(Api):
    """A browser without the browser: it keeps cookies and sends the CSRF token."""

    def __init__(self, url):
        super().__init__(url=url)
        self.event_hooks = {"request": [self._add_csrf_token]}

    def begin_sign_in(self, destination="/admin/"):
        """Returns the address of NyxID's sign-in page."""
        return self.get("/auth/start", params={"next": destination}).headers["Location"]

    def sign_in(self, sandbox, user, services=None, destination="/admin/"):
        """`services=None` grants all of them. Returns the callback's response."""
        return self.get(sandbox.consent(self.begin_sign_in(destination), user, services))

    def read_page(self, path, /, **params):
        return self.get(path, params=params or None).raise_for_status().text

    def hidden_fields(self, path):
        """What a browser would send of a page's forms by itself."""
        found = re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', self.read_page(path))
        return {name: html.unescape(value) for name, value in found}

    def submit(self, path, /, **fields):
        return self.post(path, data=fields, follow_redirects=True)

    @property
    def is_signed_in(self):
        return self.get("/api/me").status_code == httpx.codes.OK

    def _add_csrf_token(self, request):
        request.headers.setdefault("X-CSRFToken", self.cookies.get("csrftoken", ""))


class _Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="session")
def site_server(django_db_setup, sandbox):
    from aevatar_site.wsgi import application

    with make_server("127.0.0.1", 0, application, _Server, _QuietHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        sandbox.allow_redirect(f"{url}/auth/callback")
        yield url
        server.shutdown()


@pytest.fixture
def site(site_server, db, sandbox, worker, settings):
    """The address of the pages, served by this process so that a test's `settings` reach them."""
    settings.PUBLIC_URL = site_server
    settings.NYXID_CLIENT_ID = sandbox.client_id
    settings.NYXID_CLIENT_SECRET = sandbox.client_secret
    return site_server


@pytest.fixture
def visit(site, sandbox):
    """Makes a Visitor: signed in if given a user, and on a running stack if given its `url`."""
    with ExitStack() as visitors:

        def make(user=None, services=None, url=site):
            visitor = visitors.enter_context(Visitor(url))
            if user:
                sandbox.allow_redirect(f"{url}/auth/callback")
                assert visitor.sign_in(sandbox, user, services).is_redirect
            return visitor

        yield make


@pytest.fixture
def browse(browser, site, visit):
    """Opens a page in Chromium. A script error or a blocked resource fails the test."""
    problems = []
    expect.set_options(timeout=PATIENCE * 1000)

    def note_violation(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    with ExitStack() as contexts:

        def open_page(user=None, path="/admin/", services=None, url=site, **device):
            context = contexts.enter_context(browser.new_context(base_url=url, **device))
            if user:
                cookies = visit(user, services, url).cookies.items()
                context.add_cookies([{"name": n, "value": v, "url": url} for n, v in cookies])
            page = context.new_page()
            page.on("console", note_violation)
            page.on("pageerror", lambda error: problems.append(error.message))
            page.goto(path)
            return page

        yield open_page
    assert problems == []


def sign_in_by_clicking(page, user, services=()):
    """From our sign-in page, through the sandbox's two, and back."""
    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("Another account's id").fill(user.id)
    page.get_by_role("button", name="Continue").click()
    for service in services:
        page.locator(f"input[value='{service.id}']").check()
    page.get_by_role("button", name="Allow").click()


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


def approval_page(document):
    return f"/admin/approvals/approval/{document['approval_request_id']}/change/"


def call_page(document):
    return f"/admin/connected_services/call/{document['call_id']}/change/"
