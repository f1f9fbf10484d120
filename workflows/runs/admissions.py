"""Turning a call site's proof and a step's arguments into an admission."""

import re
from functools import partial
from typing import Any

from connected_services import caller_files
from connected_services.admission.arguments import bad_argument
from connected_services.admission.bodies import Lookups
from connected_services.admission.profiles import brackets_lists, freeze_profile
from connected_services.admission.typed import build_typed, returns_file
from connected_services.callers.caller import Caller
from connected_services.files import storage
from connected_services.nyxid.catalog import Catalog, read_catalog
from connected_services.nyxid.inventory import read_inventory
from connected_services.proto.contracts_pb2 import (
    READ_ONLY,
    Admission,
    File,
    Origin,
    ProxyRequest,
    Selector,
    View,
)
from connected_services.risks import RISK_OF_METHOD
from foundation.refusals import BadGateway
from foundation.text import parse_arguments
from workflows.binding.proofs import Verified, is_published
from workflows.drift.checks import drift_of
from workflows.models import Run, StepRun
from workflows.proto.proofs_pb2 import Proof
from workflows.runs import code
from workflows.runs.files import visibility

_PERCENT_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")


def build(proof: Proof, arguments_text: str, lookups: Lookups) -> tuple[ProxyRequest, View]:
    arguments = _parse(arguments_text)
    if proof.is_code:
        return code.request_for(arguments), View(whole_body=True)
    if proof.is_authored:
        _check_authored(arguments)
    view = View(whole_body=True, as_file=returns_file(proof.contract, arguments))
    return build_typed(proof.contract, arguments, lookups), view


def lookups_for(run: Run, row: StepRun, proof: Proof) -> Lookups:
    return Lookups(
        partial(_file_for, run, row), partial(brackets_lists, run.invoker, proof.instance)
    )


def admit(
    invoker: Caller, verified: Verified, request: ProxyRequest, view: View, origin: Origin
) -> Admission:
    """Build the admission. A published operation is first checked against the live catalog."""
    proof = verified.proof
    if is_published(proof) and (drift := drift_of(_catalog_of(invoker), proof)):
        raise drift.refusal()
    admission = describe(invoker, proof, request, view, origin)
    if not proof.instance.HasField("organisation") and invoker.subject != verified.grant.binder:
        # To an organisation's own key its services look personal, and its rules must still bind.
        admission.instance.organisation.id = verified.grant.binder
    return admission


def describe(
    invoker: Caller, proof: Proof, request: ProxyRequest, view: View, origin: Origin
) -> Admission:
    """Build the admission as far as it needs no grant."""
    contract = proof.contract
    if not is_published(proof):
        selector = Selector(authored=Selector.Authored(contract_digest=contract.digest))
    else:
        selector = Selector(
            published=Selector.Published(
                operation_id=contract.operation_id,
                operation_digest=contract.digest,
                name=contract.name,
                path_template=contract.path,
            )
        )
    profile = freeze_profile(invoker.subject, proof.instance, request)
    # Only the binder can declare a POST a read; a profile cannot. Rules still see it as a write.
    profile.only_reads = contract.risk == READ_ONLY and not profile.risk
    admission = Admission(
        instance=proof.instance,
        selector=selector,
        request=request,
        risk=max(contract.risk, RISK_OF_METHOD[contract.method], profile.risk),
        view=view,
        profile=profile,
        origin=origin,
    )
    if profile.risk and contract.risk == READ_ONLY:
        admission.origin.ask_because = (
            "It was granted as a read, and a profile says that it writes."
        )
    return admission


def _file_for(run: Run, row: StepRun, ref: str) -> File | None:
    """Find a file among those that the step can see, or else among the invoker's own."""
    if (file_id := visibility.id_in(ref)) and (file := visibility.file_named(run, row, file_id)):
        return storage.in_request(file.name, file.media_type, file.content)
    return caller_files.own_for_request((run.invoker, run.caller), ref)


def _catalog_of(invoker: Caller) -> Catalog:
    try:
        return read_catalog(invoker.credential)
    except BadGateway:
        # A rejected credential looks like a catalog failure. Reading the inventory shows which.
        read_inventory(invoker.credential)
        raise


def _parse(text: str) -> dict[str, Any]:
    code = "NYXID_OPERATION_ARGUMENTS_INVALID"
    try:
        arguments = parse_arguments(text.encode())
    except ValueError as error:
        problem = f"must be JSON once filled in ({error}); write ${{json(…)}} around a text value"
        raise bad_argument(code, "arguments", problem) from error
    if not isinstance(arguments, dict):
        raise bad_argument(code, "arguments", "must be a JSON object")
    return arguments


def _check_authored(arguments: dict[str, Any]) -> None:
    if "response_mode" in arguments:
        problem = "must be left out: the selector fixes it"
        raise bad_argument("NYXID_OPERATION_ARGUMENT_NOT_SUPPORTED", "response_mode", problem)
    slots = arguments.get("path_params")
    for name, value in slots.items() if isinstance(slots, dict) else ():
        if isinstance(value, str) and _PERCENT_ESCAPE.search(value):
            code = "NYXID_OPERATION_PATH_PARAMETER_INVALID"
            raise bad_argument(code, f"path_params.{name}", "must not be percent-encoded already")
