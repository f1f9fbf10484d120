"""Freezing the profiles that fit a request into its admission."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase

from connected_services import expressions, statements
from connected_services.admission import path_patterns, paths
from connected_services.admission.builder import build_request, query_pairs
from connected_services.models import OperationProfile
from connected_services.proto.contracts_pb2 import Profile, ProxyRequest, ReadBack, ServiceInstance

_CANDIDATES = "owner IN ('', %s) AND method IN ('', %s)"


def freeze_profile(owner: str, instance: ServiceInstance, request: ProxyRequest) -> Profile:
    """Each fact comes from the most particular profile that states it."""
    frozen = Profile()
    for profile, path_values in _matching(owner, instance, request):
        frozen.name = frozen.name or profile.name
        frozen.only_reads |= profile.only_reads
        frozen.resource_id_pointer = frozen.resource_id_pointer or profile.resource_id_pointer
        if not frozen.succeeded_when:
            frozen.succeeded_when = profile.succeeded_when
            frozen.refused_when = profile.refused_when
        if not frozen.HasField("read_back") and (plan := _read_back(profile, path_values, request)):
            frozen.read_back.CopyFrom(plan)
    return frozen


def _matching(
    owner: str, instance: ServiceInstance, request: ProxyRequest
) -> Iterator[tuple[OperationProfile, dict[str, str]]]:
    candidates = statements.select(OperationProfile, _CANDIDATES, [owner, request.method])
    for profile in sorted(candidates, key=_generality):
        if (
            profile.user_service_id in ("", instance.user_service_id)
            and fnmatchcase(instance.catalog_slug.lower(), profile.catalog_slug.lower() or "*")
            and (values := path_patterns.path_values(profile.path, request.path)) is not None
        ):
            yield profile, values


def _generality(profile: OperationProfile) -> tuple[int, ...]:
    conditions = (profile.owner, profile.user_service_id, profile.catalog_slug, profile.method)
    return (
        *(not condition for condition in conditions),
        profile.catalog_slug.count("*"),
        profile.path.count("*"),
        profile.path.count("{"),
        -len(profile.path),
        profile.pk,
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
        request=build_request("GET", path, query, {}, None),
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
        value = expressions.evaluate(source, json.loads(write.body or "null"))
    except expressions.ExpressionError:
        return None
    return str(value) if type(value) in (str, int) and value != "" else None
