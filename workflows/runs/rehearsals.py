"""A rehearsal's withheld calls, which are built and checked as usual, then stored, not sent."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone

from approvals.frozen import FrozenRequest
from connected_services import request_bodies, vault
from connected_services.execution import payloads, policy
from connected_services.limits import ARGUMENT_BYTES
from connected_services.models import Call
from connected_services.proto.contracts_pb2 import Admission, ProxyRequest
from connected_services.risks import risk_name
from foundation.refusals import invalid_arguments
from foundation.text import compact_json, json_fits, json_text
from workflows import limits
from workflows.definitions import Definition, definition_of
from workflows.language.actions import AskModel, CallTool, Done
from workflows.language.call_sites import call_site_id
from workflows.language.children import steps_that_run
from workflows.language.problems import did_you_mean, quoted
from workflows.language.steps import type_of, types_with_action
from workflows.language.variables import NOT_SENT
from workflows.models import Binding, Run, StepRun
from workflows.models.runs import RunMode
from workflows.runs import frames
from workflows.runs.results import Abort, UnderLock


@dataclass(frozen=True)
class WithheldWrite:
    step: StepRun
    admission: Admission

    @property
    def request(self) -> FrozenRequest:
        return payloads.readable_request(self.admission)

    @property
    def approval_reason(self) -> str:
        """Why a real run would ask for approval, or "" if it would not."""
        return self.admission.origin.ask_because

    def document(self) -> dict[str, Any]:
        instance, request = self.admission.instance, self.admission.request
        return {
            "userServiceId": instance.user_service_id,
            "serviceLabel": instance.label,
            "risk": risk_name(self.admission.risk),
            "method": request.method,
            "path": request.path,
            "query": request.query,
            "headers": dict(sorted(request.headers.items())),
            "body": _body_text(request),
            "approvalRequired": bool(self.approval_reason),
            "approvalReason": self.approval_reason or None,
        }


def withhold(run: Run, row: StepRun, call: Call, admission: Admission) -> UnderLock | Done | Abort:
    """Store a write, or a draft's read, instead of sending it. A rule can still deny it."""
    verdict = policy.verdict_on(call, admission)
    if denial := policy.denial(verdict, call):
        raise denial
    if _is_looping(run, row, admission):
        kind = "read" if call.is_read else "write"
        message = (
            f"The rehearsal came to the same {kind} in step '{row.label}' "
            f"{limits.REHEARSED_REPEATS + 1} times. The loop seems to wait for an answer that a "
            f"withheld {kind} cannot give: give the step a stand-in that ends it."
        )
        return Abort("WORKFLOW_REHEARSAL_LOOP", message)
    admission.origin.ask_because = policy.reason_to_ask(call, admission, verdict)
    # It has an expiry of its own, because the run may have ended and its values expired.
    expires_at = timezone.now() + settings.PAYLOAD_RETENTION
    vault.put(_withheld(run, row), admission.SerializeToString(), expires_at)
    if call.is_read:
        return required_stand_in(run, row)
    stand_in = vault.get(_stand_in(run, frames.call_site_of(run, row)))
    return UnderLock(
        partial(_finish_as_written, NOT_SENT if stand_in is None else stand_in.decode())
    )


def required_stand_in(run: Run, row: StepRun) -> Done | Abort:
    """Answer a draft's read or model step. Later steps work on its data, so none is made up."""
    name = frames.call_site_of(run, row)
    if (stand_in := vault.get(_stand_in(run, name))) is not None:
        return Done(stand_in.decode())
    message = (
        f"A draft sends nothing, so step '{row.label}' needs a stand-in. "
        f"Rehearse it again with {{{json_text(name)}: …}}."
    )
    return Abort("WORKFLOW_STAND_IN_REQUIRED", message)


def stand_in_names(definition: Definition) -> list[str]:
    """Return what a stand-in can answer: the call sites, then the model steps of a draft."""
    models = (
        call_site_id(workflow, step, step.is_child)
        for workflow in definition.workflows
        for step in steps_that_run(workflow)
        if type_of(step.type).action is AskModel
    )
    return list(dict.fromkeys([*definition.call_sites, *models]))


def withheld_writes(run: Run) -> list[WithheldWrite]:
    """Return a rehearsal's writes in step order. Show them only to its invoker."""
    if run.mode != RunMode.REHEARSAL:
        return []
    tool_calls = run.steps.filter(step_type__in=types_with_action(CallTool))
    rows = {_withheld(run, row): row for row in tool_calls}
    kept = vault.get_all(rows)
    return [
        WithheldWrite(row, Admission.FromString(kept[name]))
        for name, row in rows.items()
        if name in kept
    ]


def store_stand_ins(run: Run, answers: dict[str, Any]) -> None:
    """Store the responses that the rehearsal's withheld calls give, by call site."""
    _require_call_sites(run.binding, answers)
    if not json_fits(answers, ARGUMENT_BYTES):
        problem = f"may take at most {ARGUMENT_BYTES} bytes."
        raise invalid_arguments(f"standIns {problem}").on_pages(f"Stand-ins {problem}")
    vault.put_all(
        {
            _stand_in(run, site_id): answer.encode(errors="replace")
            if isinstance(answer, str)
            else compact_json(answer)
            for site_id, answer in answers.items()
        }
    )


def _body_text(request: ProxyRequest) -> str | None:
    """Return the body as it would be sent, or as JSON that describes its parts and files."""
    if request.parts or request.HasField("file"):
        return json_text(request_bodies.value_of(request))
    return request_bodies.text_of(request)


def _is_looping(run: Run, row: StepRun, admission: Admission) -> bool:
    # A fan-out's items may be alike, and they end. A `while` has a limit of its own.
    if row.nesting:
        return False
    visits = frames.sequence_of(row).filter(step_id=row.step_id).exclude(pk=row.pk).order_by("-id")
    kept = vault.get_all([_withheld(run, each) for each in visits[: limits.REHEARSED_REPEATS]])
    requests = [Admission.FromString(each).request for each in kept.values()]
    return requests.count(admission.request) == limits.REHEARSED_REPEATS


def _finish_as_written(output: str, run: Run, row: StepRun) -> Done:
    """Mark the step as having written, so that a retry skips it as it would in a real run."""
    frames.mark_as_written(row)
    return Done(output)


def _require_call_sites(binding: Binding, answers: dict[str, Any]) -> None:
    definition = definition_of(binding.revision)
    known = stand_in_names(definition) if binding.is_draft else list(definition.call_sites)
    for site_id in answers.keys() - known:
        problem = f"names {quoted(site_id)}, which is no call site of this workflow."
        problem = f"{problem} {did_you_mean(site_id, known)}".strip()
        raise invalid_arguments(f"standIns {problem}").on_pages(f"A stand-in {problem}")


def _withheld(run: Run, row: StepRun) -> str:
    return f"run:{run.pk}:withheld-{row.pk}"


def _stand_in(run: Run, name: str) -> str:
    position = stand_in_names(definition_of(run.binding.revision)).index(name)
    return f"run:{run.pk}:stand-in-{position}"
