"""Finds the service that runs `code_execute` steps, and the changes that its route needs."""

from dataclasses import dataclass, field
from typing import Any

from connected_services.callers.caller import Caller
from connected_services.nyxid.inventory import Inventory, Listing
from connected_services.nyxid.routes import Route, RouteContract, read_routes
from connected_services.proto.contracts_pb2 import WRITE, Operation, ServiceInstance
from foundation.digests import digest
from workflows.binding.blockers import Blocked

CATALOG_SLUG = "chrono-sandbox"
# The first is preferred. The second is for a connection beside one that cannot be changed.
SLUGS = (CATALOG_SLUG, "chrono-sandbox-aevatar")
ROUTE = RouteContract(
    forward_access_token=True, inject_delegation_token=True, scopes=("proxy:*", "sandbox:execute")
)
CONTRACT = Operation(
    digest=digest("aevatar.code-execute.v1", ["POST", "/execute"]),
    description="Run a program",
    method="POST",
    path="/execute",
    risk=WRITE,
    body=Operation.Body(content_type="application/json", required=True),
)


@dataclass(frozen=True)
class CodeRoute:
    instance: ServiceInstance
    route: Route
    # Empty if the route fits as it is.
    patch: dict[str, Any] = field(default_factory=dict)
    # The change is made by connecting the service again, under the second slug.
    needs_second_connection: bool = False

    @property
    def change_digest(self) -> str:
        """A digest of the change, which ties a binder's confirmation to what they were shown."""
        change = [self.instance.user_service_id, self.patch, self.needs_second_connection]
        return digest("aevatar.route-change.v1", change) if self.patch else ""

    @property
    def changes(self) -> list[dict[str, Any]]:
        fields = self.route.fields
        return [{"field": n, "from": fields.get(n), "to": to} for n, to in self.patch.items()]


def find(caller: Caller, inventory: Inventory, *, only_rehearses: bool = False) -> CodeRoute:
    """Return a usable route or, for a person who may change it, one that can be repaired."""
    ready, routes = _ready(inventory), read_routes(caller.credential)
    candidates = [
        CodeRoute(row.instance, route, ROUTE.patch_for(route), row.is_auto_connected)
        for row in ready
        if (route := routes.get(row.instance.user_service_id))
    ]
    if fitting := [each for each in candidates if not each.patch]:
        return _preferred(fitting)
    changeable = [
        each for each in candidates if each.route.is_writable and not each.needs_second_connection
    ]
    if not changeable:
        _refuse_unready_second_connection(inventory)
        changeable = [each for each in candidates if each.needs_second_connection]
    # A rehearsal changes no route, so it may show the one that a person's binding would repair.
    if changeable and (only_rehearses or caller.may_decide):
        return _preferred(changeable)
    raise Blocked(
        "CONTRACT_DRIFT",
        "CODE_EXECUTION_ROUTE_POLICY_MISMATCH",
        f"The route of {CATALOG_SLUG} must forward the caller's token and inject a delegation "
        f"token with {' and '.join(ROUTE.scopes)}. It does not, and this caller may not change it.",
        "Ask its owner, or an admin of its organisation, to bind the workflow in the browser.",
    )


def _ready(inventory: Inventory) -> list[Listing]:
    listed = [
        row
        for row in inventory.listings
        if row.instance.catalog_slug == CATALOG_SLUG and row.instance.service_slug in SLUGS
    ]
    if ready := [row for row in listed if row.obstacle is None]:
        return ready
    found = listed[0].diagnostic() if listed else inventory.why_absent(CATALOG_SLUG)
    status = "CREDENTIAL_CONNECTION_REQUIRED" if listed else "SERVICE_REGISTRATION_REQUIRED"
    message = f"code_execute needs the service {CATALOG_SLUG}. {found.message}"
    raise Blocked(status, "CODE_EXECUTION_ROUTE_MISSING", message, found.next_action)


def _refuse_unready_second_connection(inventory: Inventory) -> None:
    """Refuse if the second slug is taken by a connection that is not ready."""
    for row in inventory.listings:
        if row.instance.service_slug == SLUGS[1] and row.obstacle:
            found, code = row.diagnostic(), "CODE_EXECUTION_ROUTE_MISSING"
            raise Blocked("CREDENTIAL_CONNECTION_REQUIRED", code, found.message, found.next_action)


def _preferred(routes: list[CodeRoute]) -> CodeRoute:
    slug = min((each.instance.service_slug for each in routes), key=SLUGS.index)
    first, *others = (each for each in routes if each.instance.service_slug == slug)
    if others:
        raise Blocked(
            "SERVICE_REGISTRATION_REQUIRED",
            "CODE_EXECUTION_ROUTE_AMBIGUOUS",
            f"{len(others) + 1} connections are called {slug}, and any could run the code.",
            "Switch all but one off in NyxID, or sign in with only one of them allowed.",
        )
    return first
