"""Admission: classifies a call and freezes its request. Nothing here sends one."""

from functools import partial
from typing import Any

from connected_services import caller_files
from connected_services.admission.arguments import bad_argument
from connected_services.admission.bodies import Lookups
from connected_services.admission.profiles import brackets_lists, freeze_profile
from connected_services.admission.typed import build_typed
from connected_services.callers.caller import Caller
from connected_services.proto.contracts_pb2 import (
    READ_ONLY,
    Admission,
    Operation,
    ProxyRequest,
    Risk,
    Selector,
    ServiceInstance,
    SkillRef,
    View,
)
from connected_services.risks import RISK_OF_METHOD
from foundation.refusals import invalid_arguments


def lookups_for(caller: Caller, instance: ServiceInstance) -> Lookups:
    return Lookups(
        partial(caller_files.for_request, caller), partial(brackets_lists, caller.subject, instance)
    )


def admit_delegated(
    caller: Caller, instance: ServiceInstance, request: ProxyRequest, view: View
) -> Admission:
    selector = Selector(delegated=Selector.Delegated())
    return _freeze(caller, instance, selector, request, RISK_OF_METHOD[request.method], view)


def admit_document(
    caller: Caller, instance: ServiceInstance, skill: SkillRef, request: ProxyRequest, view: View
) -> Admission:
    """Admit a delegated request that cites a skill. The skill's text is not read."""
    selector = Selector(document=Selector.Document(skill=skill))
    selector.document.skill.ClearField("dependencies")
    return _freeze(caller, instance, selector, request, RISK_OF_METHOD[request.method], view)


def admit_skill_read(caller: Caller, ornn: ServiceInstance, request: ProxyRequest) -> Admission:
    selector = Selector(skill=Selector.Skill())
    return _freeze(caller, ornn, selector, request, RISK_OF_METHOD[request.method], View(raw=True))


def admit_operation(
    caller: Caller,
    instance: ServiceInstance,
    operation: Operation,
    arguments: dict[str, Any],
    view: View,
) -> Admission:
    published = Selector.Published(
        operation_id=operation.operation_id,
        operation_digest=operation.digest,
        name=operation.name,
        path_template=operation.path,
    )
    if arguments.get("response_mode") == "file_artifact" and not operation.binary_response:
        problem = "can be file_artifact only where `returns_file` is true"
        raise bad_argument("NYXID_OPERATION_RESPONSE_MODE_REJECTED", "response_mode", problem)
    request = build_typed(operation, arguments, lookups_for(caller, instance))
    admission = _freeze(
        caller, instance, Selector(published=published), request, operation.risk, view
    )
    if only_reads(admission):
        admission.view.as_file = operation.binary_response
        in_query = (p for p in operation.parameters if p.location == "query")
        admission.view.query_parameters.extend(in_query)
    return admission


def admit_again(
    caller: Caller, instance: ServiceInstance, first: Admission, view: View
) -> Admission:
    """Admit an earlier read's request with another view, under the profiles of today."""
    admission = _freeze(caller, instance, first.selector, first.request, first.risk, view)
    admission.view.query_parameters.extend(first.view.query_parameters)
    return admission


def only_reads(admission: Admission) -> bool:
    """Whether the call returns a projection. Rules still treat a read-only POST as a write."""
    return admission.risk == READ_ONLY or admission.profile.only_reads


def _freeze(
    caller: Caller,
    instance: ServiceInstance,
    selector: Selector,
    request: ProxyRequest,
    risk: Risk,
    view: View,
) -> Admission:
    profile = freeze_profile(caller.subject, instance, request)
    admission = Admission(
        instance=instance,
        selector=selector,
        request=request,
        risk=max(risk, profile.risk),
        view=view,
        profile=profile,
    )
    admission.instance.ClearField("recommended_skill_refs")
    if (view.select or view.outline) and not only_reads(admission):
        raise invalid_arguments(
            "`select` and `outline` are for reads: a write returns a receipt, not its response."
        )
    return admission
