"""Performs an `llm_call` step. It changes nothing, so it needs no grant and can be repeated."""

import time
from dataclasses import asdict
from datetime import timedelta

from django.utils import timezone

from connected_services.admission.validation import find_mismatch
from connected_services.llm import completion, failures, providers
from foundation.refusals import BadGateway, Refusal, Unavailable
from foundation.text import parse_json
from workflows import limits, scopes
from workflows.language import answer_forms, json_text
from workflows.language.actions import AskModel, Done
from workflows.language.problems import StepError, quoted
from workflows.language.steps.llm_call import role_settings
from workflows.language.text import well_formed
from workflows.models import Role, Run, StepRun, values
from workflows.runs import frames, invokers
from workflows.runs.results import Failure, Result, TransientFailure, Wait


def ask(run: Run, row: StepRun, action: AskModel) -> Result:
    try:
        role = role_settings(
            frames.workflow_of(run, row), row.worker or frames.step_of(run, row).role
        )
    except StepError as error:
        return Failure(str(error), is_final=True)
    timeout = timedelta(milliseconds=row.timeout_ms) if row.timeout_ms else limits.MODEL_TIMEOUT
    give_up_at = time.monotonic() + timeout.total_seconds()
    try:
        if (invoker := values.credential(run).caller()) is None:
            return invokers.await_resume(run, row)
        if providers.goes_through_nyxid() and (wait := invokers.back_off(invoker)):
            return wait
        if not _extend_lease(row, timeout):
            return Wait()
        scopes.get_scope(invoker, run.workflow.scope_id, Role.RUNNER)
        question = completion.Question(action.prompt, **asdict(role))
        answer = completion.complete(invoker, question, timeout.total_seconds())
        return checked(action, well_formed(answer))
    except Refusal as refusal:
        if waited := invokers.wait_out(run, row, refusal):
            return waited
        return _failed(refusal, has_timed_out=time.monotonic() >= give_up_at)


def _failed(refusal: Refusal, *, has_timed_out: bool) -> Failure | TransientFailure:
    error = f"llm_call failed: {refusal.code}: {refusal.message}"
    if not refusal.code.startswith("LLM_"):
        failure = Failure(error, code=refusal.code)
        is_outage = isinstance(refusal, Unavailable) and not isinstance(refusal, BadGateway)
        return TransientFailure(failure) if is_outage else failure
    failure = Failure(f"{error} {refusal.next_action}", code=refusal.code)
    pause = failures.pause_before_retry(refusal)
    # An answer that took too long would be billed again, and take as long.
    if pause is None or (has_timed_out and isinstance(refusal, BadGateway)):
        return failure
    return TransientFailure(failure, pause)


def checked(action: AskModel, answer: str) -> Done | Failure:
    """Hold an answer to the step's choices or schema. A failure has no output to pass on."""
    if action.choices:
        if choice := answer_forms.chosen(answer, action.choices):
            return Done(choice, branch_key=choice)
        return _rejected(f"The answer, {quoted(answer)}, is not one of the choices.")
    if not action.schema:
        return Done(answer)
    answer = answer_forms.unfenced(answer)
    try:
        json_text.read(answer, "The answer", unique_keys=True)
        mismatch = find_mismatch(parse_json(answer), parse_json(action.schema), "answer")
    except (StepError, ValueError) as error:
        return _rejected(f"{error}. The model said {quoted(answer)}.")
    return _rejected(str(mismatch)) if mismatch else Done(answer)


def _rejected(reason: str) -> Failure:
    code = "LLM_ANSWER_REJECTED"
    return Failure(f"llm_call failed: {code}: {reason}", code=code)


def _extend_lease(row: StepRun, by: timedelta) -> bool:
    """Extend the step's lease. Returns False if this worker has lost it."""
    leased = StepRun.objects.filter(pk=row.pk, version=row.version)
    return bool(leased.update(due_at=timezone.now() + by + limits.STEP_LEASE))
