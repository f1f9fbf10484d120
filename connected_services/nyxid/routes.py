"""A service's route: what NyxID tells the service about the caller."""

from dataclasses import dataclass
from typing import Any

from connected_services.nyxid import management
from connected_services.nyxid.credentials import Credential

SCOPE = "delegation_token_scope"
# What NyxID changes by itself when a route is written.
_BOOKKEEPING = ("updated_at", "state_version")


@dataclass(frozen=True)
class Route:
    fields: dict[str, Any]

    @property
    def scopes(self) -> list[str]:
        scope = self.fields.get(SCOPE)
        return scope.split() if isinstance(scope, str) else []

    @property
    def is_writable(self) -> bool:
        """Whether the caller who read the route may change it. Using the service is not enough."""
        match self.fields.get("credential_source"):
            case {"type": "personal"} | {"type": "org", "role": "admin", "allowed": True}:
                return True
        return False

    def is_patched(self, before: "Route", patch: dict[str, Any]) -> bool:
        """Whether it differs from `before` by exactly that patch."""
        return self._facts() == Route(before.fields | patch)._facts()

    def _facts(self) -> dict[str, Any]:
        facts = {n: v for n, v in self.fields.items() if v is not None and n not in _BOOKKEEPING}
        return facts | {SCOPE: set(self.scopes)}


@dataclass(frozen=True)
class RouteContract:
    """What one capability needs of its route. None leaves a setting to the route's owner."""

    forward_access_token: bool | None = None
    inject_delegation_token: bool | None = None
    scopes: tuple[str, ...] = ()

    def patch_for(self, route: Route) -> dict[str, Any]:
        """The smallest change that makes the route fit. It is empty if the route does."""
        flags = {
            "forward_access_token": self.forward_access_token,
            "inject_delegation_token": self.inject_delegation_token,
        }
        patch: dict[str, Any] = {
            name: wanted
            for name, wanted in flags.items()
            if wanted is not None and route.fields.get(name) is not wanted
        }
        if missing := [scope for scope in self.scopes if scope not in route.scopes]:
            patch[SCOPE] = " ".join([*route.scopes, *missing])
        return patch


def read_routes(credential: Credential) -> dict[str, Route]:
    """Return the routes by service id, leaving out any that is listed twice."""
    path = management.route("user-services")
    rows, _ = management.read_list(credential, "list of routes", path, "services")
    ids = [row.get("id") for row in rows]
    return {
        row["id"]: Route(row)
        for row in rows
        if isinstance(row.get("id"), str) and ids.count(row["id"]) == 1
    }
