"""Performs the steps that wait or record an event. A wait is a row, and occupies no worker."""

from datetime import timedelta
from functools import partial

from django.utils import timezone

from workflows import notices
from workflows.language.actions import Ask, Delay, Done, Failed, RecordEvent
from workflows.language.steps.human_approval import AskApproval
from workflows.language.steps.human_input import AskInput
from workflows.language.steps.wait_signal import AwaitSignal
from workflows.models import Question, Run, StepRun, values
from workflows.models.runs import Pause
from workflows.models.waits import Outcome
from workflows.runs.results import Failure, Result, UnderLock, Wait
from workflows.runs.waits import questions


def perform(run: Run, row: StepRun, action: RecordEvent | Delay | Ask) -> Result | UnderLock:
    if isinstance(action, RecordEvent):
        return UnderLock(partial(_record_event, action))
    if isinstance(action, Delay):
        now = timezone.now()
        left = (row.started_at or now) + timedelta(milliseconds=action.milliseconds) - now
        return Wait(at_most=left) if left > timedelta() else Done(action.input)
    if question := row.questions.filter(tries=row.tries).first():
        return _result_of(run, question, action)
    return UnderLock(partial(_ask, action))


def _record_event(action: RecordEvent, run: Run, row: StepRun) -> Done:
    (name_ref,) = values.store(run, [action.name])
    (payload_ref,) = [""] if action.payload is None else values.store(run, [action.payload])
    run.events.create(step=row, name_ref=name_ref, payload_ref=payload_ref)
    return Done(action.input)


def _ask(action: Ask, run: Run, row: StepRun) -> Result:
    question = Question(
        step=row,
        tries=row.tries,
        prompt_ref=values.store(run, [action.prompt])[0],
        expires_at=timezone.now() + timedelta(milliseconds=action.milliseconds),
    )
    match action:
        case AwaitSignal():
            question.kind, question.name = Pause.SIGNAL, action.name
            _take_early_signal(run, question)
        case AskInput():
            question.kind, question.name = Pause.HUMAN_INPUT, action.variable
        case AskApproval():
            question.kind = Pause.HUMAN_APPROVAL
    # One notice stands for all that are open at once, as a fan-out's are.
    if question.kind != Pause.SIGNAL and not questions.open_for_people(run).exists():
        title = f"Workflow “{run.workflow.name}” waits for your answer at step {row.label}"
        notices.add(run.invoker, "workflow.question", title, run.get_absolute_url())
    question.save()
    return _result_of(run, question, action)


def _take_early_signal(run: Run, question: Question) -> None:
    meant_for_it = ("", question.step.label)
    if signal := run.early_signals.filter(name=question.name, step_label__in=meant_for_it).first():
        question.outcome, question.answer_ref = Outcome.ANSWERED, signal.payload_ref
        signal.delete()


def _result_of(run: Run, question: Question, action: Ask) -> Result:
    text = values.load(run, question.answer_ref) or ""
    if question.outcome == Outcome.ANSWERED:
        return action.answered(text)
    if question.outcome == Outcome.DECLINED:
        return _with_code(action.declined(text), "WORKFLOW_ANSWER_DECLINED", is_final=True)
    if (left := question.expires_at - timezone.now()) > timedelta():
        return Wait(question.kind, at_most=left)
    return _with_code(action.unanswered(), "WORKFLOW_WAIT_EXPIRED", is_final=False)


def _with_code(result: Done | Failed, code: str, *, is_final: bool) -> Result:
    if isinstance(result, Done):
        return result
    return Failure(result.error, result.output, code, is_final, branch_key=result.branch_key)
