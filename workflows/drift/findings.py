"""Remembers what each comparison with the catalog found, so that later runs are refused at once.

A finding only refuses. Each call is still checked against the live catalog.
"""

from collections.abc import Callable
from contextlib import suppress

from connected_services.callers.caller import Caller
from connected_services.nyxid.catalog import Catalog
from connected_services.proto.contracts_pb2 import READ_ONLY
from foundation.refusals import Refusal
from workflows.binding import proofs, status
from workflows.binding.blockers import Blocked
from workflows.binding.readiness import LiveFacts
from workflows.drift.checks import Drift, drift_of
from workflows.models import Binding, BoundCallSite


def compare(binding: Binding, read_catalog: Callable[[], Catalog]) -> list[Drift]:
    """Return the binding's drift, and record it. The catalog is read only if it is needed."""
    published = [each for each in proofs.verify_all(binding) if proofs.is_published(each.proof)]
    if not published:
        return []
    catalog = read_catalog()
    found = [(each.row, drift_of(catalog, each.proof)) for each in published]
    for row, drift in found:
        _record(row, drift)
    return [drift for _, drift in found if drift]


def refresh(binding: Binding, facts: LiveFacts) -> None:
    """Compare the binding if the catalog can be read. Otherwise what was known still stands."""
    with suppress(Refusal, Blocked):
        compare(binding, facts.catalog)


def require_none(caller: Caller, binding: Binding) -> None:
    """Refuse a run that drift would stop.

    The catalog is read if a known change may have been undone, or if the run could write before
    it comes to an unknown one.
    """
    if status.known_drift(binding) or _may_write_first(binding):
        refresh(binding, LiveFacts(caller))
        if drift := status.known_drift(binding):
            raise drift


def _may_write_first(binding: Binding) -> bool:
    sites = proofs.verify_all(binding)
    writes = {each.row for each in sites if each.grant.risk != READ_ONLY}
    return any(writes - {each.row} for each in sites if proofs.is_published(each.proof))


def _record(row: BoundCallSite, drift: Drift | None) -> None:
    # One caller's not seeing a service says nothing about its contract.
    if drift and not drift.is_certain:
        return
    code, changes = (drift.code, drift.changes) if drift else ("", None)
    if (row.drift_code, row.drift_changes) != (code, changes):
        BoundCallSite.objects.filter(pk=row.pk).update(drift_code=code, drift_changes=changes)
