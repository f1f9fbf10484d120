import json
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from connected_services.models import Agent
from host_sign_in import fetching, limits
from tests.support.host_sign_in import CALLBACK, OAuthHost
from tests.support.pages import browse, site, site_server, visit  # noqa: F401


@pytest.fixture(autouse=True)
def room_to_register(monkeypatch):
    """The limit is the whole deployment's, and these tests share one."""
    monkeypatch.setattr(limits, "REGISTRATIONS_PER_MINUTE", 10_000)


@pytest.fixture(autouse=True)
def internet(monkeypatch, owner):
    """Stands in for DNS and for every connection, so that no test here reaches a real address."""
    url = f"https://editor.example/{owner.id}/client.json"
    fake = SimpleNamespace(
        url=url,
        document={"client_id": url, "client_name": "Editor", "redirect_uris": [CALLBACK]},
        addresses=["93.184.215.14"],
        lookups=[],
        requests=[],
        answer=lambda request: httpx.Response(
            200, content=iter([json.dumps(fake.document).encode()])
        ),
    )

    def resolve(host):
        fake.lookups.append(host)
        return fake.addresses

    def handle(request):
        fake.requests.append(request)
        return fake.answer(request)

    monkeypatch.setattr(fetching, "resolve", resolve)
    monkeypatch.setattr(fetching, "fresh", lambda: httpx.MockTransport(handle))
    return fake


@pytest.fixture
def new_host(site):  # noqa: F811
    with ExitStack() as hosts:
        yield lambda url=site: hosts.enter_context(OAuthHost(url))


@pytest.fixture
def host(new_host):
    return new_host().register()


@pytest.fixture
def visitor(visit, owner, tracker, echo):  # noqa: F811
    return visit(owner)


@pytest.fixture
def agents(db, owner):
    """The owner's agents that were made here."""
    return Agent.objects.managed().filter(owner=owner.id)
