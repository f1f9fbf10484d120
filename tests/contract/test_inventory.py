"""The inventory, the catalog and NyxID's other records, read by the gateway's own parsers."""

from uuid import uuid4

import pytest

from connected_services.nyxid import records
from connected_services.nyxid.catalog import read_catalog
from connected_services.nyxid.inventory import Obstacle, read_inventory
from connected_services.nyxid.public_catalog import read_public_catalog
from connected_services.nyxid.routes import RouteContract, read_routes
from foundation.refusals import Refusal
from tests.contract.account import NAME, STORED_SECRET, ask, proxy, refusal


def listing_of(credential, service):
    listings = read_inventory(credential).listings
    return next((each for each in listings if each.instance.user_service_id == service.id), None)


def test_a_connected_service_is_ready(token, service):
    listing = listing_of(token, service)

    assert listing.obstacle is None
    assert (listing.instance.service_slug, listing.instance.label) == (service.slug, NAME)
    assert not listing.instance.HasField("organisation")
    assert read_inventory(token).unreadable == []


def test_the_stored_credential_is_never_listed(token, service):
    for route in ("/keys", f"/keys/{service.id}", "/user-services"):
        content = ask("GET", f"/api/v1{route}", token).content.decode()

        assert (service.id in content, STORED_SECRET in content) == (True, False)


# On an older NyxID it could not be switched on again, nor deleted.
@pytest.mark.later("list a service that is switched off", run=False)
def test_a_service_that_is_switched_off_is_not_ready_and_not_called(account, token, service, echo):
    account.manage("PUT", f"/keys/{service.id}", {"is_active": False})

    assert listing_of(token, service).obstacle is Obstacle.SERVICE_DISABLED
    assert (refusal(proxy(token, service)), echo.received) == ((404, 1003), [])


def test_a_deleted_service_is_gone(account, token, service, echo):
    account.manage("DELETE", f"/keys/{service.id}")

    assert listing_of(token, service) is None
    assert (refusal(proxy(token, service)), echo.received) == ((404, 1003), [])


def test_a_route_changes_by_exactly_its_patch(account, token, service):
    before = read_routes(token)[service.id]
    patch = RouteContract(inject_delegation_token=True, scopes=("proxy:*",)).patch_for(before)

    account.manage("PUT", f"/user-services/{service.id}", patch)

    assert (before.is_writable, before.scopes) == (True, ["llm:proxy"])
    assert read_routes(token)[service.id].is_patched(before, patch)


def test_a_record_is_read_by_its_id_or_is_not_found(token, service):
    assert records.read_connection(token, service.id).slug == service.slug
    with pytest.raises(Refusal, match="no such service"):
        records.read_connection(token, str(uuid4()))


def test_some_services_can_be_connected(token):
    assert read_public_catalog(token)


@pytest.mark.later("let a key read the inventory")
def test_a_key_sees_only_its_own_services(account, service, echo):
    account.connect(echo.url)

    inventory = read_inventory(account.key(service).credential)

    assert [each.instance.user_service_id for each in inventory.listings] == [service.id]


@pytest.mark.later("publish catalog contract 1.0")
def test_a_service_without_a_description_publishes_no_operations(token, service):
    operations, (why,) = read_catalog(token).operations(listing_of(token, service).instance)

    assert (operations, "no API description" in why.message) == ([], True)
