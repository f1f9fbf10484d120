"""Answers a run's questions and delivers its signals. Only the run's invoker may do either."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from approvals.errors import require_decider
from connected_services import audit
from connected_services.callers.caller import Caller
from foundation.refusals import Forbidden, Refusal, TooManyRequests, invalid_arguments
from workflows import limits, scopes
from workflows.definitions import definition_of
from workflows.language.children import may_be_label, steps_that_run
from workflows.language.problems import one_of, quoted
from workflows.language.steps import type_of
from workflows.language.steps.wait_signal import AwaitSignal, signal_name
from workflows.language.text import is_static
from workflows.models import Question, Role, Run, StepRun, values
from workflows.models.runs import Pause, RunStatus
from workflows.models.waits import Outcome
from workflows.runs import actions, clocks
from workflows.runs.waits import questions

_READ_THE_RUN = "Read the run to see what it waits for."


@dataclass(frozen=True)
class Reply:
    """An answer to a question, which is identified by its step id or its own id."""

    step_id: str = ""
    question_id: UUID | None = None
    approved: bool | None = None
    text: str = ""

    def outcome_of(self, question: Question) -> Outcome:
        # Aevatar's clients may send `approved: false` beside an input that they do give.
        is_given = question.kind == Pause.HUMAN_INPUT and bool(self.text)
        return Outcome.DECLINED if self.approved is False and not is_given else Outcome.ANSWERED


def answer(caller: Caller, run: Run, reply: Reply) -> None:
    """Answer an open question. Giving the same answer twice changes nothing."""
    _require_invoker(caller, run)
    named = Q(kind__in=questions.FOR_PEOPLE) & _at_step(reply.step_id)
    named &= Q(pk=reply.question_id) if reply.question_id else Q()
    if caller.is_person:
        # It may ask NyxID, which must not happen under the run's lock.
        require_decider(caller)
    _renew_credential(caller, run)
    with transaction.atomic():
        run = run.locked()
        match list(questions.open_at(run.steps.all()).filter(named)[:2]):
            case [question]:
                _check(caller, question, reply)
                if not reply.question_id and _repeats(caller, run, _last_before(question), reply):
                    message = "This may repeat the answer to the step's last question."
                    raise Refusal("QUESTION_AMBIGUOUS", message, "Add questionId.", status=409)
                _record_answer(run, question, reply.outcome_of(question), reply.text, caller)
            case []:
                _refuse_unless_same_answer(caller, run, named, reply)
            case _:
                message = "Several questions are open at this step, so none was answered."
                raise Refusal("QUESTION_AMBIGUOUS", message, "Add questionId.", status=409)


def signal(caller: Caller, run: Run, name: str, payload: str = "", step_id: str = "") -> bool:
    """Deliver a signal to the longest-waiting step. Returns False if it was buffered instead."""
    _require_invoker(caller, run)
    name = signal_name(name)
    _require_awaited(run, name, step_id)
    _renew_credential(caller, run)
    with transaction.atomic():
        run = run.locked()
        actions.require_running(run)
        waiting = questions.open_at(run.steps.all()).filter(kind=Pause.SIGNAL, name=name)
        if question := waiting.filter(_at_step(step_id)).first():
            _record_answer(run, question, Outcome.ANSWERED, payload, caller)
            return True
        if run.early_signals.count() >= limits.EARLY_SIGNALS:
            message = f"The run already has {limits.EARLY_SIGNALS} signals that no step has taken."
            raise TooManyRequests("TOO_MANY_SIGNALS", message, _READ_THE_RUN)
        (ref,) = values.store(run, [payload])
        run.early_signals.create(name=name, step_label=step_id, payload_ref=ref)
        run.save()
        audit.record_action(caller, "signalled", str(run.pk), run_id=run.pk, outcome="kept")
    return False


def _record_answer(
    run: Run, question: Question, outcome: Outcome, text: str, caller: Caller
) -> None:
    question.outcome, question.answered_by = outcome, caller.subject
    (question.answer_ref,) = values.store(run, [text])
    question.save()
    # The new version fences a worker that has just found the question expired.
    StepRun.objects.filter(pk=question.step_id).update(
        pause="", due_at=timezone.now(), version=F("version") + 1, claims=0
    )
    clocks.sync_with_pauses(run)
    run.state_version += 1
    run.save()
    event = "signalled" if question.kind == Pause.SIGNAL else "answered"
    target = f"{run.pk} {question.step.label}"
    audit.record_action(caller, event, target, run_id=run.pk, outcome=outcome)
    Run.enqueue(run.pk)


def _check(caller: Caller, question: Question, reply: Reply) -> None:
    if question.kind == Pause.HUMAN_APPROVAL:
        require_decider(caller, reverse("admin:workflows_run_change", args=[question.step.run_id]))
        if reply.approved is None:
            refusal = invalid_arguments("This step asks for a yes or a no. Give `approved`.")
            raise refusal.on_pages("This step asks for a yes or a no.", "Press one of its buttons.")


def _refuse_unless_same_answer(caller: Caller, run: Run, named: Q, reply: Reply) -> None:
    last = Question.objects.filter(named, step__run=run).last()
    if last and _repeats(caller, run, last, reply):
        _check(caller, last, reply)
        return
    message = "No question of this run is open there"
    if last:
        message = "The question was already answered" if last.outcome else "The question is closed"
    raise Refusal("QUESTION_NOT_OPEN", f"{message}, so nothing changed.", _READ_THE_RUN, status=409)


def _last_before(question: Question) -> Question | None:
    """Return the question that the same step name asked before this one, as in a loop."""
    same_name = Question.objects.filter(
        _at_step(question.step.label), step__run=question.step.run_id
    )
    return same_name.exclude(pk=question.pk).last()


def _repeats(caller: Caller, run: Run, earlier: Question | None, reply: Reply) -> bool:
    return (
        earlier is not None
        and (earlier.outcome, earlier.answered_by) == (reply.outcome_of(earlier), caller.subject)
        and values.load(run, earlier.answer_ref) == reply.text
    )


def _at_step(step_id: str) -> Q:
    return Q(step__label=step_id) if step_id else Q()


def _require_invoker(caller: Caller, run: Run) -> None:
    if not actions.is_invoker(caller, run):
        message = "Only its invoker answers a run, or signals it."
        raise Forbidden("credential_denied", message, "Ask whoever started the run.")
    scopes.get_scope(caller, run.workflow.scope_id, Role.RUNNER)


def _require_awaited(run: Run, name: str, step_id: str) -> None:
    """Refuse a signal that no step waits for, so that a misspelt name is not buffered."""
    written = {
        step_type.target(step)
        for workflow in definition_of(run.binding.revision).workflows
        for step in steps_that_run(workflow)
        if (step_type := type_of(step.type)).action is AwaitSignal
        if not step_id or may_be_label(step_id, step)
    }
    known = sorted(map(signal_name, written))
    if name not in known and all(map(is_static, written)):
        where = f"Step {quoted(step_id)} waits" if step_id else "This workflow waits"
        next_action = one_of(name, known) if known else _READ_THE_RUN
        message = f"{where} for no signal {quoted(name)}."
        raise Refusal("SIGNAL_NOT_AWAITED", message, next_action, status=409)


def _renew_credential(caller: Caller, run: Run) -> None:
    """Give the run this request's credential, since its own may have expired while it waited."""
    if run.status == RunStatus.RUNNING and actions.is_credential_owner(caller, run):
        actions.resume(caller, run)
