"""Finds the profiles that match a request, and merges them for its admission."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote

from django.db.models import QuerySet

from approvals.policy import readings_of
from connected_services import expressions, request_bodies, wire
from connected_services.admission import paths
from connected_services.admission.builder import build_request, query_pairs
from connected_services.models import OperationProfile
from connected_services.models.profile_identifiers import pointers_by_name
from connected_services.profiles import shipped
from connected_services.proto.contracts_pb2 import (
    DESTRUCTIVE,
    READ_ONLY,
    RISK_UNSPECIFIED,
    WRITE,
    Operation,
    Profile,
    ProxyRequest,
    ReadBack,
    Risk,
    ServiceInstance,
)
from connected_services.risks import risk_name
from foundation.prepared import prepared

_RISKS = {risk_name(risk): risk for risk in (WRITE, DESTRUCTIVE)}
# A noncharacter, which Unicode keeps out of text.
_IN_NO_PATTERN = "\uffff"


class Profiles:
    """Looks up one owner's profiles, with at most one query for each method."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._by_method: dict[str, list[OperationProfile]] = {}

    def brackets_lists(self, instance: ServiceInstance, method: str, path: str) -> bool:
        """Whether a form sends lists as `name[]`. It is needed before the body is encoded."""
        return _brackets_lists(each for each, _ in self._matching(instance, method, path))

    def minimum_risk(self, instance: ServiceInstance, method: str, path: str) -> Risk:
        """Return the highest risk that any profile states, under any spelling of the path."""
        raising = [each for each in self._candidates(instance, method) if each.risk]
        readings = {path, *readings_of(path)} if raising else set()
        risks = (
            _RISKS[each.risk]
            for each in raising
            if any(path_values(each.path, one) is not None for one in readings)
        )
        return max(risks, default=RISK_UNSPECIFIED)

    def with_minimum_risk(self, instance: ServiceInstance, operation: Operation) -> Operation:
        """Return the operation with the risk that profiles give all its calls, and the same digest.

        One call's path values may match a profile that raises it further.
        """
        risk = self.minimum_risk(instance, operation.method, sample_path(operation.path))
        if risk <= operation.risk:
            return operation
        raised = deepcopy(operation)
        raised.risk = risk
        return raised

    def only_reads(self, instance: ServiceInstance, operation: Operation) -> bool:
        """Whether the operation returns a projection, unless its path values raise its risk."""
        method, path = operation.method, sample_path(operation.path)
        if self.minimum_risk(instance, method, path):
            return False
        matching = self._matching(instance, method, path)
        return operation.risk == READ_ONLY or any(each.declares_a_read for each, _ in matching)

    def freeze(self, instance: ServiceInstance, request: ProxyRequest) -> Profile:
        """Merge the matching profiles. The most specific one wins each fact, except the risk."""
        matching = list(self._matching(instance, request.method, request.path))
        frozen = Profile(
            risk=self.minimum_risk(instance, request.method, request.path),
            brackets_lists=_brackets_lists(each for each, _ in matching),
        )
        for profile, values in matching:
            frozen.name = frozen.name or profile.name
            frozen.only_reads |= profile.declares_a_read and not frozen.risk
            frozen.resource_id_pointer = frozen.resource_id_pointer or profile.resource_id_pointer
            if not frozen.identifier_pointers:
                frozen.identifier_pointers.update(pointers_by_name(profile.identifiers))
            if not frozen.succeeded_when:
                frozen.succeeded_when = profile.succeeded_when
                frozen.refused_when = profile.refused_when
            if not frozen.HasField("read_back") and (plan := _read_back(profile, values, request)):
                frozen.read_back.CopyFrom(plan)
        return frozen

    def _matching(
        self, instance: ServiceInstance, method: str, path: str
    ) -> Iterator[tuple[OperationProfile, dict[str, str]]]:
        for profile in self._candidates(instance, method):
            if (values := path_values(profile.path, path)) is not None:
                yield profile, values

    def _candidates(self, instance: ServiceInstance, method: str) -> list[OperationProfile]:
        if method not in self._by_method:
            self._by_method[method] = sorted(_stored(self._owner, method), key=_generality)
        stored = [
            profile
            for profile in self._by_method[method]
            if profile.user_service_id in ("", instance.user_service_id)
            and _is_for(profile, instance.catalog_slug)
        ]
        return [*stored, *_shipped_for(instance.catalog_slug, method)]


def freeze_profile(owner: str, instance: ServiceInstance, request: ProxyRequest) -> Profile:
    return Profiles(owner).freeze(instance, request)


def brackets_lists(owner: str, instance: ServiceInstance, method: str, path: str) -> bool:
    # This makes its own query. Use one `Profiles` to share a query with `freeze`.
    return Profiles(owner).brackets_lists(instance, method, path)


@lru_cache(maxsize=1024)
def _shipped_for(catalog_slug: str, method: str) -> tuple[OperationProfile, ...]:
    fitting = (
        p for p in shipped.profiles() if p.method in ("", method) and _is_for(p, catalog_slug)
    )
    return tuple(sorted(fitting, key=_generality))


def _is_for(profile: OperationProfile, catalog_slug: str) -> bool:
    return fnmatchcase(catalog_slug.lower(), profile.catalog_slug.lower() or "*")


def _brackets_lists(profiles: Iterable[OperationProfile]) -> bool:
    stated = (each.brackets_lists for each in profiles if each.brackets_lists is not None)
    return next(stated, False)


def _generality(profile: OperationProfile) -> tuple[int, ...]:
    conditions = (profile.owner, profile.user_service_id, profile.catalog_slug, profile.method)
    return (
        *(not condition for condition in conditions),
        profile.catalog_slug.count("*"),
        profile.path.count("*"),
        profile.path.count("{"),
        -len(profile.path),
        profile.pk or 0,
    )


def _read_back(
    profile: OperationProfile, path_values: dict[str, str], write: ProxyRequest
) -> ReadBack | None:
    if not profile.read_back_path:
        return None
    marker = _marker_in_body(profile.marker_source, write) if profile.marker_source else None
    if profile.marker_source and marker is None:
        return None
    fixed = (profile.read_back_query or {}).items()
    query = [pair for name, value in fixed for pair in query_pairs(name, value)]
    try:
        path = paths.fill_template(profile.read_back_path, path_values)
    except paths.UnsafePath:
        return None
    return ReadBack(
        request=build_request("GET", path, query, {}),
        records=profile.records,
        marker=profile.marker,
        expected_marker=marker,
        created_at=profile.record_created_at,
        record_id=profile.record_id,
        complete_when=profile.complete_when,
        next_page=profile.next_page,
        page_parameter=profile.page_parameter,
        key_parameter=profile.key_parameter,
        honours_idempotency_key=profile.honours_idempotency_key,
        settles_after_seconds=profile.settles_after_seconds,
    )


def _marker_in_body(source: str, write: ProxyRequest) -> str | None:
    try:
        value = expressions.evaluate(source, request_bodies.value_of(write))
    except expressions.ExpressionError:
        return None
    return str(value) if type(value) in (str, int) and value != "" else None


def path_values(pattern: str, path: str) -> dict[str, str] | None:
    """Return each `{placeholder}`'s value, or None if the path does not match the pattern."""
    match = _compiled(pattern).fullmatch(unquote(path).rstrip("/"))
    return match and dict(zip(wire.PLACEHOLDER.findall(pattern), match.groups(), strict=True))


def sample_path(template: str) -> str:
    """Return a path that matches a pattern only if every path of the template does."""
    return wire.PLACEHOLDER.sub(_IN_NO_PATTERN, template)


@lru_cache(maxsize=2048)
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern so that matching takes time proportional to its and the path's lengths."""
    first, *after_wildcards = map(_expression, _between_wildcards(pattern.rstrip("/")))
    # As in fnmatch, a wildcard takes as little as it can and is never revisited, bar the last.
    rest = [f"(?>.*?{each})" for each in after_wildcards[:-1]]
    rest += [f".*{each}" for each in after_wildcards[-1:]]
    return re.compile(first + "".join(rest), re.IGNORECASE)


def _between_wildcards(pattern: str) -> list[str]:
    return wire.PLACEHOLDER.sub("{name}", pattern).split("*")


def _expression(piece: str) -> str:
    # Decoded last, so that `%2A` is an asterisk and not a wildcard that nobody counted.
    literals = wire.PLACEHOLDER.split(piece)[::2]
    return "([^/]+)".join(re.escape(unquote(each)) for each in literals)


@prepared
def _stored(owner: str, method: str) -> QuerySet[OperationProfile]:
    return OperationProfile.objects.filter(
        owner__in=["", owner], method__in=["", method]
    ).order_by()
