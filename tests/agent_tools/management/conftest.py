import pytest

from tests.support.management import hold, nyxid, nyxid_as  # noqa: F401
from tests.support.pages import browse, site, site_server, visit  # noqa: F401


@pytest.fixture
def manage(person):
    def call(action, tool="services", by=person, **arguments):
        return by.post(f"/api/tools/management/nyxid_{tool}", json={"action": action, **arguments})

    return call


@pytest.fixture
def assist(person):
    def call(action, tool="services", by=person, **arguments):
        return by.post(f"/api/tools/assistant/nyxid_{tool}", json={"action": action, **arguments})

    return call


@pytest.fixture
def approve(person):
    """Approves the change that a response asks about, and gives its last receipt."""

    def decide(response):
        receipt = response.json()
        assert (response.status_code, receipt.get("status")) == (202, "approval_required"), receipt
        person.decide(receipt).raise_for_status()
        return person.until(receipt)

    return decide


@pytest.fixture
def traffic(sandbox, owner):
    """The owner's requests to NyxID's API, as `METHOD /path`."""
    return lambda: [
        f"{each['method']} {each['path'].removeprefix('/api/v1')}"
        for each in sandbox.nyxid_requests(owner)
        if each["path"].startswith("/api/v1")
    ]


@pytest.fixture
def writes(traffic):
    return lambda: [line for line in traffic() if not line.startswith("GET")]
