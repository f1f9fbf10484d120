"""Checks a selector against NyxID's current inventory and catalog."""

from django.utils.functional import cached_property

from connected_services.admission.profiles import Profiles
from connected_services.admission.targets import why_id_is_absent
from connected_services.callers.caller import Caller
from connected_services.nyxid.catalog import AUTHORITY_DRIFT, Catalog, read_catalog
from connected_services.nyxid.inventory import Inventory, Obstacle
from connected_services.proto.contracts_pb2 import Operation, Risk, ServiceInstance
from foundation import media_types
from foundation.refusals import Refusal
from workflows.binding import code_service
from workflows.binding.blockers import Blocked, unreadable
from workflows.binding.code_service import CodeRoute
from workflows.language.selectors import AuthoredSelector, PublishedSelector

_CONNECT = "CREDENTIAL_CONNECTION_REQUIRED"
_OBSTACLES = {
    Obstacle.SERVICE_NOT_ALLOWED: ("SERVICE_ACCESS_DENIED", "USER_SERVICE_ACCESS_DENIED"),
    Obstacle.SERVICE_DISABLED: (_CONNECT, "USER_SERVICE_INACTIVE"),
    Obstacle.SERVICE_NODE_OFFLINE: ("NODE_UNAVAILABLE", "USER_SERVICE_NODE_UNAVAILABLE"),
    Obstacle.SERVICE_NOT_HTTP: ("SERVICE_REGISTRATION_REQUIRED", "USER_SERVICE_NOT_VISIBLE"),
    Obstacle.SERVICE_IDENTITY_CONFLICT: (
        "SERVICE_REGISTRATION_REQUIRED",
        "USER_SERVICE_NOT_VISIBLE",
    ),
}
_TEXT = '{"type": "string"}'
_CONTENT_TYPES = {
    "json": media_types.JSON,
    "form": media_types.FORM,
    "multipart": media_types.MULTIPART,
}


class LiveFacts:
    """What NyxID shows one caller now. Each source is read at most once, and only if needed."""

    def __init__(self, caller: Caller, *, only_rehearses: bool = False) -> None:
        self._caller, self._only_rehearses = caller, only_rehearses
        self._profiles = Profiles(caller.subject)

    def admit(
        self, selector: AuthoredSelector | PublishedSelector
    ) -> tuple[ServiceInstance, Operation]:
        instance = self._instance(selector.user_service_id)
        if isinstance(selector, AuthoredSelector):
            return instance, self._profiles.with_minimum_risk(instance, authored_contract(selector))
        try:
            operation = self.catalog().operation(instance, selector.endpoint_id)
        except Refusal as refusal:
            if refusal.code == AUTHORITY_DRIFT:
                next_action = "Try again shortly, or describe the request with nyxid_request."
                raise Blocked(
                    "CONTRACT_DRIFT", refusal.code, refusal.message, next_action
                ) from refusal
            next_action = "Choose a listed operation, or describe the request with nyxid_request."
            code = "NYXID_OPERATION_SELECTION_REQUIRED"
            message = refusal.message.replace("operation_id", "endpoint_id")
            raise Blocked("ENDPOINT_CONTRACT_REQUIRED", code, message, next_action) from refusal
        return instance, self._profiles.with_minimum_risk(instance, operation)

    def catalog(self) -> Catalog:
        if isinstance(self._catalog, Blocked):
            raise self._catalog
        return self._catalog

    def code_route(self) -> CodeRoute:
        if isinstance(self._code_route, Blocked):
            raise self._code_route
        return self._code_route

    def _instance(self, user_service_id: str) -> ServiceInstance:
        if isinstance(self._inventory, Blocked):
            raise self._inventory
        for listing in self._inventory.listings:
            if listing.instance.user_service_id != user_service_id:
                continue
            if listing.obstacle is None:
                return listing.instance
            found = listing.diagnostic()
            otherwise = (_CONNECT, "USER_SERVICE_CREDENTIAL_NOT_READY")
            raise Blocked(
                *_OBSTACLES.get(listing.obstacle, otherwise), found.message, found.next_action
            )
        absent = why_id_is_absent(self._inventory, user_service_id)
        status = "SERVICE_REGISTRATION_REQUIRED"
        raise Blocked(status, "USER_SERVICE_NOT_VISIBLE", absent.message, absent.next_action)

    @cached_property
    def _inventory(self) -> Inventory | Blocked:
        try:
            return self._caller.inventory
        except Refusal as refusal:
            return unreadable(refusal)

    @cached_property
    def _code_route(self) -> CodeRoute | Blocked:
        try:
            return code_service.find(
                self._caller, self._caller.inventory, only_rehearses=self._only_rehearses
            )
        except Refusal as refusal:
            return unreadable(refusal)
        except Blocked as blocked:
            return blocked

    @cached_property
    def _catalog(self) -> Catalog | Blocked:
        try:
            return read_catalog(self._caller.credential)
        except Refusal as refusal:
            return unreadable(refusal)


def authored_contract(selector: AuthoredSelector) -> Operation:
    """Convert an authored request to an Operation, so that one request builder serves both."""
    declared = {
        "path": selector.slots,
        "query": selector.query_parameters,
        "header": selector.header_parameters,
    }
    body = Operation.Body(
        schema_json='{"type": ["object", "array", "string"]}',
        content_type=_CONTENT_TYPES.get(selector.body_mode),
        required=selector.body_required,
    )
    return Operation(
        digest=selector.digest,
        method=selector.method,
        path=selector.path_template,
        risk=Risk.Name(Risk.Value(selector.risk.upper())),
        parameters=[
            Operation.Parameter(
                name=name, location=location, required=location == "path", schema_json=_TEXT
            )
            for location, names in declared.items()
            for name in names
        ],
        body=body if body.content_type else None,
        binary_response=selector.response_mode == "file_artifact",
    )
