"""Finds the catalog's entry for a request, to tell an approver what it does."""

from collections.abc import Callable
from urllib.parse import unquote

from connected_services import wire
from connected_services.nyxid.catalog import Catalog
from connected_services.nyxid.entries import Entry
from connected_services.proto.contracts_pb2 import Admission
from foundation.refusals import Refusal


def entry_for(admission: Admission, catalog: Callable[[], Catalog]) -> Entry | None:
    """Return None if no entry fits, or the catalog cannot be read: the call does not need it."""
    # A workflow's authored request rests on its proof and grant alone, and reads no catalog.
    if admission.selector.WhichOneof("kind") in ("management", "authored"):
        return None
    try:
        entries = catalog().offering(admission.instance).entries()
    except Refusal:
        return None
    if named := admission.selector.published.operation_id:
        return next((each for each in entries if each.endpoints[0]["endpoint_id"] == named), None)
    request = admission.request
    fitting = (e for e in entries if e.method == request.method and _fits(e.path, request.path))
    # `/issues/search` is meant rather than `/issues/{id}`, and `/{id}:close` rather than `/{id}`.
    return max(fitting, key=lambda each: len(wire.PLACEHOLDER.sub("", each.path)), default=None)


def path_is_a_record(method: str, entry: Entry | None) -> bool:
    """Whether a GET of the same address should show what a write will change."""
    # Some APIs act on a GET of an address such as /chat.postMessage, too.
    updates_by_post = method == "POST" and entry is not None and entry.path.endswith("}")
    return method in ("PUT", "PATCH", "DELETE") or updates_by_post


def _fits(template: str, path: str) -> bool:
    parts, segments = template.strip("/").split("/"), path.strip("/").split("/")
    return len(parts) == len(segments) and all(map(_fits_segment, parts, map(unquote, segments)))


def _fits_segment(part: str, segment: str) -> bool:
    first, *others = wire.PLACEHOLDER.split(part)
    return (
        segment.startswith(first) and segment.endswith(others[-1]) if others else segment == first
    )
