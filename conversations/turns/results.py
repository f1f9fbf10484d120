"""Records a step's result for the model and for clients. Call these inside `journal.changing`."""

from dataclasses import dataclass
from typing import Any

from agent_tools.registry import Reply
from connected_services.execution import documents as call_documents
from connected_services.models import Call
from conversations import content, documents, journal
from conversations.models import Step, Turn
from conversations.models.turns import StepStatus
from foundation.refusals import Refusal

INTERRUPTED = Refusal(
    "NYXID_CHAT_OPERATION_INTERRUPTED",
    "The tool was cut off, and may have made its change.",
    "Do not run it again. Ask the person to look.",
)
NOT_RUN = Refusal("CHAT_STEP_NOT_RUN", "The turn ended first, so this did not run.", "").document()


@dataclass(frozen=True)
class Result:
    document: dict[str, Any]
    has_failed: bool


def of_reply(reply: Reply) -> Result:
    return Result(reply.document, reply.is_failure)


def of_call(call: Call) -> Result:
    return of_reply(Reply(call_documents.document(call)))


def refused(refusal: Refusal) -> Result:
    return Result(refusal.document(), has_failed=True)


def finish(turn: Turn, step: Step, result: Result, status: StepStatus = StepStatus.DONE) -> None:
    step.status, step.has_failed = status, result.has_failed
    content.put(content.result(step), result.document)
    end = {"toolCallId": step.tool_call_id, "stepId": str(step.pk), "result": result.document}
    journal.emit(turn, "TOOL_CALL_END", toolCallEnd=end)
    announce(turn, step)


def withdraw(
    turn: Turn, step: Step, status: StepStatus, document: dict[str, Any] = NOT_RUN
) -> None:
    finish(turn, step, Result(document, has_failed=False), status)


def announce(turn: Turn, step: Step) -> None:
    step.turn = turn
    step.save()
    journal.emit_custom(turn, "nyxid.task.step.changed", documents.step(step))
