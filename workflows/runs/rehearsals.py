"""A rehearsal's writes: built and judged like any other, then kept to be shown and not sent."""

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
from workflows.definitions import definition_of
from workflows.language.actions import CallTool, Done
from workflows.language.problems import did_you_mean, quoted
from workflows.language.steps import types_with_action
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
    def why_it_would_ask(self) -> str:
        """Empty if a real run would send it without asking."""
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
            "approvalRequired": bool(self.why_it_would_ask),
            "approvalReason": self.why_it_would_ask or None,
        }


def withhold(run: Run, row: StepRun, call: Call, admission: Admission) -> UnderLock | Abort:
    """A rule that would refuse the write refuses it here too."""
    verdict = policy.verdict_on(call, admission)
    if denial := policy.denial(verdict):
        raise denial
    if _is_going_round(run, row, admission):
        message = (
            f"The rehearsal came to the same write in step '{row.label}' "
            f"{limits.REHEARSED_REPEATS + 1} times. The loop seems to wait for an answer that a "
            "withheld write cannot give: give the step a stand-in."
        )
        return Abort("WORKFLOW_REHEARSAL_LOOP", message)
    admission.origin.ask_because = policy.reason_to_ask(call, admission, verdict)
    # It has an expiry of its own, because the run may have ended and retired its values.
    expires_at = timezone.now() + settings.PAYLOAD_RETENTION
    vault.put(_withheld(run, row), admission.SerializeToString(), expires_at)
    stand_in = vault.get(_stand_in(run, frames.call_site_of(run, row)))
    return UnderLock(partial(_as_if_sent, NOT_SENT if stand_in is None else stand_in.decode()))


def withheld_writes(run: Run) -> list[WithheldWrite]:
    """In the order of their steps. They are the invoker's data."""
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


def keep_stand_ins(run: Run, answers: dict[str, Any]) -> None:
    """What each named call site is taken to have answered, for the steps after it."""
    _require_call_sites(run.binding, answers)
    if not json_fits(answers, ARGUMENT_BYTES):
        raise invalid_arguments(f"standIns may take at most {ARGUMENT_BYTES} bytes.")
    vault.put_all(
        {
            _stand_in(run, site_id): answer.encode(errors="replace")
            if isinstance(answer, str)
            else compact_json(answer)
            for site_id, answer in answers.items()
        }
    )


def _body_text(request: ProxyRequest) -> str | None:
    """As it would be sent, or as JSON that describes its parts and files."""
    if request.parts or request.HasField("file"):
        return json_text(request_bodies.value_of(request))
    return request_bodies.text_of(request)


def _is_going_round(run: Run, row: StepRun, admission: Admission) -> bool:
    # A fan-out's items may be alike, and they end. A `while` has a limit of its own.
    if row.nesting:
        return False
    visits = frames.sequence_of(row).filter(step_id=row.step_id).exclude(pk=row.pk).order_by("-id")
    kept = vault.get_all([_withheld(run, each) for each in visits[: limits.REHEARSED_REPEATS]])
    requests = [Admission.FromString(each).request for each in kept.values()]
    return requests.count(admission.request) == limits.REHEARSED_REPEATS


def _as_if_sent(output: str, run: Run, row: StepRun) -> Done:
    """So that a retry passes over it, as it would in a run."""
    frames.mark_as_written(row)
    return Done(output)


def _require_call_sites(binding: Binding, answers: dict[str, Any]) -> None:
    known = definition_of(binding.revision).call_sites
    for site_id in answers.keys() - known.keys():
        message = f"standIns names {quoted(site_id)}, which is no call site of this workflow."
        raise invalid_arguments(f"{message} {did_you_mean(site_id, known)}".strip())


def _withheld(run: Run, row: StepRun) -> str:
    return f"run:{run.pk}:withheld-{row.pk}"


def _stand_in(run: Run, call_site_id: str) -> str:
    position = list(definition_of(run.binding.revision).call_sites).index(call_site_id)
    return f"run:{run.pk}:stand-in-{position}"
