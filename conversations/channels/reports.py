"""Reports a turn to its sender. The gateway, not the model, states each write's outcome."""

from collections import Counter
from dataclasses import dataclass

from django.conf import settings
from django.urls import reverse

from connected_services import limits as call_limits
from connected_services.models.call import Call, Effect, Status
from conversations import limits, records, transcript
from conversations.channels import wording
from conversations.models import Turn
from conversations.models.channels import Fate, Message
from conversations.models.turns import StepStatus, TurnStatus
from foundation.text import one_line

_INVOKE = "nyxid_invoke_operation"
_UNKNOWN, _NOT_DONE, _NOT_SENT = "Not known whether it happened", "Did not happen", "Not sent"
_VERDICTS: dict[str, str] = {
    Effect.MAY_HAVE_CHANGED: _UNKNOWN,
    Effect.ACCEPTED: "Accepted, and may not be done yet",
    Effect.APPLIED: "Happened",
    Effect.NOT_APPLIED: _NOT_DONE,
    # Its turn has ended, so it never will start.
    Effect.NOT_STARTED: _NOT_DONE,
}
# Other advice is written for a program that calls the API.
_ADVICE_FOR_PEOPLE = ("CHANNEL_", "LLM_", "NYXID_BROKER_")


@dataclass(frozen=True)
class Report:
    fate: Fate
    text: str
    own_lines: list[str]
    # What the model wrote in each round.
    answers: list[str]


@dataclass(frozen=True)
class Notice:
    """What a turn needs from a person."""

    occasion: str
    text: str
    is_for_nyxid: bool = False


def of_ending(message: Message, turn: Turn | None) -> Report:
    if turn is None:
        return Report(Fate.DELETED, wording.CUT_SHORT[Fate.DELETED], [], [])
    record = transcript.read(turn)
    fate, text = _outcome(message, record)
    # A turn that was cut short may have lost the authority by which it read things.
    answers = [] if fate in wording.CUT_SHORT else [answer for answer, _ in record.rounds]
    return Report(fate, text, _write_lines(record), answers)


def of_waiting(message: Message, turn: Turn) -> Notice | None:
    step = turn.steps.filter(status=StepStatus.RUNNING).select_related("call__approval").first()
    call = step.call if step and turn.waiting_for and not turn.is_fenced else None
    if call is None or call.status != Status.APPROVAL_REQUIRED:
        return None
    if call.awaits_resume or call.approval is None:
        text = wording.ASK_IN_NYXID.format(call=_named(call))
        return Notice(f"{call.pk}:{call.attempt}", text, is_for_nyxid=True)
    asking = wording.ASK_SENDER if message.link_id else wording.ASK_OWNER
    if call.approval.quorums.exists():
        asking = wording.ASK_APPROVERS
    return Notice(str(call.approval.pk), asking.format(call=_named(call), url=call.approval.url))


def explanation(code: str, message: str, next_action: str) -> str:
    return f"{message} {next_action}" if code.startswith(_ADVICE_FOR_PEOPLE) else message


def _outcome(message: Message, record: transcript.Record) -> tuple[Fate, str]:
    turn, problem = record.turn, transcript.problem_of(record.turn)
    if turn.status == TurnStatus.SUCCEEDED:
        return Fate.ANSWERED, ""
    if turn.status == TurnStatus.BLOCKED and problem:
        return Fate.BLOCKED, wording.FAILED.format(
            why=f"{problem['message']} {_next_action(record)}"
        )
    if problem and not message.fate:
        why = explanation(problem["code"], problem["message"], problem["nextAction"])
        return Fate.FAILED, wording.FAILED.format(why=why) + _links_to_unknown_writes(
            message, record
        )
    fate = Fate(message.fate or Fate.STOPPED)
    return fate, wording.CUT_SHORT[fate] + _links_to_unknown_writes(message, record)


def _next_action(record: transcript.Record) -> str:
    for write in _writes(record):
        if write.status == Status.UNCERTAIN:
            return wording.RESOLVE.format(url=_address(write))
    return wording.ASK_AGAIN


def _links_to_unknown_writes(message: Message, record: transcript.Record) -> str:
    """Link to each write whose outcome is unknown, since no later reply will report it."""
    words = wording.FOLLOW_AS_SENDER if message.link_id else wording.FOLLOW_AS_OWNER
    unknown = [write for write in _writes(record) if write.effect == Effect.MAY_HAVE_CHANGED]
    return "".join(f" {words.format(url=_address(write))}" for write in unknown)


def _address(call: Call) -> str:
    return settings.PUBLIC_URL + reverse("admin:connected_services_call_change", args=[call.pk])


def _writes(record: transcript.Record) -> list[Call]:
    return list(filter(None, (call.step.write for call in record.calls)))


def _verdict(write: Call) -> str:
    return "Refused by the service" if write.service_refused else _VERDICTS[write.effect]


def _write_lines(record: transcript.Record) -> list[str]:
    facts = [(_verdict(write), _with_record(write)) for write in _writes(record)]
    facts += [(_NOT_SENT, why) for why in map(_why_unsent, record.calls) if why]
    if len(facts) <= limits.WRITE_LINES:
        return [f"{verdict}: {what}" for verdict, what in facts]
    facts.sort(key=lambda fact: fact[0] != _UNKNOWN)
    shown, rest = facts[: limits.WRITE_LINES - 1], facts[limits.WRITE_LINES - 1 :]
    counts = Counter(verdict for verdict, _ in rest)
    summary = " ".join(f"{verdict}: {count} more." for verdict, count in counts.items())
    return [*(f"{verdict}: {what}" for verdict, what in shown), summary]


def _why_unsent(call: transcript.ToolCall) -> str:
    """Explain a possible write that never became a call. Only a GET is sure to be a read."""
    is_get = isinstance(call.arguments, dict) and call.arguments.get("method") == "GET"
    if call.step.tool != _INVOKE or call.step.call or is_get:
        return ""
    if call.step.started_at is None:
        return "a request that the turn did not come to"
    code = (call.result or {}).get("code") if call.step.has_failed else None
    return f"a request that was refused ({code})" if code else ""


def _with_record(write: Call) -> str:
    name = records.name_of(write)
    parts = [_named(write), name and f"“{name}”", *records.identifiers_of(write)[:1]]
    return ", ".join(filter(None, parts))


def _named(call: Call) -> str:
    headline = one_line(call.headline, call_limits.LABEL_CHARS)
    return f"{headline} on {call.account_name}"
