"""Trying a step's written arguments against its contract, so that a typo shows before a run."""

from copy import deepcopy

from connected_services.admission.bodies import Lookups
from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.proto.contracts_pb2 import File
from foundation import media_types
from foundation.refusals import Refusal
from workflows.language import json_text
from workflows.language.arguments import read_arguments
from workflows.language.call_sites import CallSite
from workflows.language.expressions import has_expression
from workflows.proto.proofs_pb2 import Proof
from workflows.runs import admissions

_ANY_FILE = Lookups(find_file=lambda file_id: File(media_type=media_types.UNKNOWN))


def foreseen_failure(site: CallSite, proof: Proof) -> str:
    """Why every run would fail here, or "". It is only advice, and blocks no binding."""
    filled_later = [each.name.lower() for each in site.inputs() if not each.is_fixed]
    has_no_shape = "arguments" in filled_later or any(map(has_expression, filled_later))
    if site.arguments is None or has_no_shape:
        return ""
    try:
        admissions.build(*_with_stand_ins(proof, site.arguments), _ANY_FILE)
    except Refusal as refusal:
        # The value is not known yet, so a complaint about it or what holds it proves nothing.
        argument = refusal.details.get("argument", "").lower()
        is_unknown = any(name.startswith(argument) for name in filled_later)
        return "" if is_unknown and refusal.code.endswith("INVALID") else refusal.message
    return ""


def _with_stand_ins(proof: Proof, text: str) -> tuple[Proof, str]:
    """Building stops at its first complaint, so a parameter that is filled later must pass."""
    if not proof.contract.parameters:
        return proof, text
    proof, arguments = deepcopy(proof), read_arguments(text)
    for parameter in proof.contract.parameters:
        slot = arguments.get(SLOT_OF_LOCATION[parameter.location], {})
        value = slot.get(parameter.name)
        if isinstance(value, str) and has_expression(value):
            slot[parameter.name], parameter.schema_json = "1", "{}"
    return proof, json_text.write(arguments)
