"""Picks the account that a call goes to, and refuses the calls that NyxID refuses."""

from collections.abc import Mapping

from nyxid_sandbox.callers import Caller, Kind
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.proxy.target import Target
from nyxid_sandbox.services import Service
from nyxid_sandbox.world import World, may_use


def addressed_service(world: World, caller: Caller | None, target: Target) -> Service | None:
    if target.via is not None:
        return world.services.get(target.via)
    if caller is None:
        return None
    for service in world.services_visible_to(caller.account):
        if service.slug == target.slug and service.facts["is_active"]:
            return service
    return None


def authorise(caller: Caller, service: Service | None, target: Target) -> Service:
    if target.is_misrouted:
        raise NyxIdError(1000 if service and target.via else 1003, "No catalog service is named s")
    if not target.has_valid_path():
        raise NyxIdError(1000, "Invalid proxy path")
    if service is None or not service.facts["is_active"]:
        raise NyxIdError(1003, "Service not found")
    if service.slug != target.slug:
        raise NyxIdError(1000, "_nyxid_via names a service other than the route's")
    if not may_use(caller.account, service):
        raise NyxIdError(8103, "You do not have proxy access to this service")
    if not caller.allows_service(service):
        raise NyxIdError(9000, "API key does not have access to this service")
    if not caller.allows_node_of(service):
        raise NyxIdError(9000, "API key does not have access to this node")
    if obstacle := service.obstacle():
        raise obstacle
    return service


def check_durable_grant(caller: Caller, headers: Mapping[str, str]) -> None:
    """Refuse a scheduled key: it needs a grant for each call, and the sandbox issues none."""
    if caller.kind is Kind.SCHEDULED_KEY:
        raise NyxIdError(9009 if "X-NyxID-Durable-Grant-Id" in headers else 9008)
