"""Starting, resuming and stopping runs. Each action fetches and authorises what it acts on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from approvals import lifecycle
from approvals.errors import require_decider
from approvals.models import Approval
from connected_services import audit
from connected_services.callers import pending
from connected_services.callers.caller import Caller
from connected_services.execution import actions as call_actions
from connected_services.metrics import count_missing_proof
from connected_services.models.call import NOT_YET_SENT, Status
from connected_services.nyxid.credentials import Credential
from foundation.refusals import Forbidden, Link, Refusal, invalid_arguments
from workflows import drafts, limits, scopes
from workflows.binding import status
from workflows.drift import findings
from workflows.language.actions import AskModel, CallTool
from workflows.language.steps import types_with_action
from workflows.models import Binding, Role, Run, Workflow, values
from workflows.models.runs import OPEN, Pause, RunMode, RunStatus, StepStatus
from workflows.runs import (
    clocks,
    draft_rehearsals,
    endings,
    rehearsals,
    replays,
    service_calls,
    states,
)
from workflows.runs.files.uploads import attach, storing
from workflows.runs.progress import Progress

_AWAITS_RESUME = Q(status=Status.AUTHORIZATION_REQUIRED) | ~Q(nyxid_approval_id="")


@dataclass(frozen=True)
class Answer:
    """A decision on one paused write, naming it as the run's stream did."""

    step_id: str
    execution_id: str
    tool_call_id: str
    approval_request_id: str
    approved: bool
    reason: str = ""


def visible_runs(caller: Caller) -> QuerySet[Run]:
    in_my_scopes = Q(workflow__scope__in=scopes.scopes_with_deleted(caller.subject))
    return Run.objects.filter(in_my_scopes | Q(invoker=caller.subject))


def is_invoker(caller: Caller, run: Run) -> bool:
    """Return whether the caller may see the run's data. A person sees their agents' runs."""
    return run.invoker == caller.subject and (caller.is_person or run.caller == caller.agent)


def is_credential_owner(caller: Caller, run: Run) -> bool:
    """Whether the run acts with this caller's credential."""
    return (run.invoker, run.caller) == (caller.subject, caller.agent)


def get_run(caller: Caller, run_id: UUID, workflow: Workflow | None = None) -> Run:
    runs = visible_runs(caller).select_related("workflow", "binding__revision")
    run = (runs.filter(workflow=workflow) if workflow else runs).filter(pk=run_id).first()
    if run is None:
        raise Refusal(
            "RUN_NOT_FOUND", "There is no such run.", "Use the runId you were given.", status=404
        )
    return run


def runnable_binding(workflow: Workflow, revision_id: str = "") -> Binding:
    binding = workflow.binding
    if binding is None:
        message = "The workflow is a draft that has not been bound."
        refusal = Refusal("WORKFLOW_BIND_REQUIRED", message, "Ask a binder to bind it.", status=409)
        raise refusal.naming_its_code().on_pages(
            link=Link("Open it in Studio", workflow.studio_url)
        )
    if revision_id not in ("", binding.alias, str(binding.revision)):
        message = f"The bound revision is {binding.public_id}."
        next_action = "Leave revisionId out to run the bound revision."
        raise Refusal("WORKFLOW_REVISION_MISMATCH", message, next_action, status=409).on_pages(
            f"Version {binding.draft_version} was bound while this page was open.",
            "Nothing was started. Look at that version, then run it.",
            Link("Open it in Studio", workflow.studio_url),
        )
    try:
        status.require_granted(binding)
    except Refusal:
        count_missing_proof()
        raise
    return binding


def start(
    caller: Caller,
    workflow: Workflow,
    prompt: str,
    revision_id: str = "",
    *,
    mode: RunMode = RunMode.INTERACTIVE,
    uploads: Sequence[UploadedFile] = (),
    stand_ins: dict[str, Any] | None = None,
    of_draft: bool = False,
    idempotency_key: str = "",
) -> Run:
    """Start a run, or return the caller's earlier run with the same idempotency key.

    A rehearsal is of the newest draft if that is asked for, or if nothing has been bound.
    """
    if of_draft and (mode != RunMode.REHEARSAL or revision_id):
        raise invalid_arguments("draft is for rehearse/chat, and takes no revisionId.")
    if stand_ins and mode != RunMode.REHEARSAL:
        raise invalid_arguments("standIns are for rehearse/chat. This route sends real writes.")
    scopes.get_scope(caller, workflow.scope_id, Role.RUNNER)
    run = Run(workflow=workflow, invoker=caller.subject, caller=caller.agent, mode=mode)
    stand_ins, run.idempotency_key = stand_ins or {}, idempotency_key
    if idempotency_key:
        run.request_digest = replays.request_digest(
            run, prompt, revision_id, uploads, stand_ins, of_draft=of_draft
        )
    if first := replays.earlier_run_with_key(run):
        return first
    try:
        if of_draft or (mode == RunMode.REHEARSAL and not (workflow.binding or revision_id)):
            run.binding = draft_rehearsals.binding_for(caller, workflow)
        else:
            run.binding = runnable_binding(workflow, revision_id)
            # A starter has just read the catalog, and starts its run inside a transaction.
            if mode != RunMode.DURABLE:
                findings.require_none(caller, run.binding)
        _begin(caller, run, prompt, uploads, stand_ins)
    except (IntegrityError, Refusal):
        # A concurrent duplicate may have taken the key, or the caller's last free run slot.
        if first := replays.earlier_run_with_key(run):
            return first
        raise
    return run


def _begin(
    caller: Caller,
    run: Run,
    prompt: str,
    uploads: Sequence[UploadedFile],
    stand_ins: dict[str, Any],
) -> None:
    if run.mode != RunMode.DURABLE:
        require_room(caller)
    credential = caller.credential
    with storing(uploads) as stored, transaction.atomic():
        # So that deleting the workflow either refuses this run or finds it.
        drafts.lock(run.workflow)
        (run.input_ref,) = values.store(run, [prompt])
        states.copy_into(run, caller)
        run.save()
        attach(run, stored)
        rehearsals.store_stand_ins(run, stand_ins)
        Progress(run).begin()
        launch(caller, run, credential)


def require_room(caller: Caller) -> None:
    unfinished = Run.objects.filter(invoker=caller.subject, caller=caller.agent, ended_at=None)
    pending.require_room(unfinished, "runs")


def launch(caller: Caller, run: Run, credential: Credential) -> None:
    """Hand a new run to the workers, in the transaction that adds it."""
    values.credential(run).keep(credential)
    content_hash = run.binding.revision.content_hash
    audit.record_action(caller, "run_started", str(run.pk), run_id=run.pk, digest=content_hash)
    Run.enqueue(run.pk)


def resume(caller: Caller, run: Run) -> None:
    """Give the invoker's fresh credential to the run and to its unsent calls."""
    if not is_credential_owner(caller, run):
        raise Forbidden(
            "credential_denied",
            "A run only ever uses the credential of the caller that started it.",
            "Ask whoever started the run to resume it, in the same way as they started it.",
        )
    credential = caller.credential
    with transaction.atomic():
        run = run.locked()
        require_running(run)
        kept = values.credential(run).usable()
        is_new = kept is None or kept.secret != credential.secret
        values.credential(run).keep(credential)
        _wake_parked_steps(run, is_new=is_new)
    unsent = service_calls.unsent_calls(run)
    # Each answer resumes the run, so a fan-out's other calls are left alone when they can be.
    to_resume = unsent if is_new else unsent.filter(_AWAITS_RESUME)
    for call_id in to_resume.values_list("pk", flat=True):
        call_actions.resume(caller, call_id)


def answer(caller: Caller, run: Run, given: Answer) -> None:
    """Decide one paused write. Giving the same answer twice changes nothing."""
    approval = _approval_named(run, given)
    if lifecycle.is_repeat(caller, approval.pk, approved=given.approved) and caller.may_decide:
        return
    # A decision can take longer than a token lasts, and this request has brought a new one.
    if is_credential_owner(caller, run):
        resume(caller, run)
    lifecycle.decide(caller, approval.pk, approved=given.approved, reason=given.reason)


def stop(caller: Caller, run: Run, reason: str = "") -> None:
    """Stop a run. Nothing more is sent, but a write in flight still gets its receipt."""
    if not is_invoker(caller, run):
        scopes.get_scope(caller, run.workflow.scope_id, Role.BINDER)
        require_decider(caller, reverse("admin:workflows_run_change", args=[run.pk]))
    stop_unchecked(caller, run, reason)


def stop_unchecked(caller: Caller, run: Run, reason: str) -> None:
    """Stop a run without checking that the caller may."""
    with transaction.atomic():
        run = run.locked()
        if run.status == RunStatus.STOPPED:
            return
        require_running(run)
        actor = caller.subject if caller.is_person else ""
        endings.end(
            run, RunStatus.STOPPED, "WORKFLOW_RUN_STOPPED", f"The run was stopped. {reason}", actor
        )
        run.state_version += 1
        run.save()
        audit.record_action(caller, "run_stopped", str(run.pk), run_id=run.pk)


def stop_if_running(caller: Caller, run: Run, reason: str) -> None:
    """Stop a run, which may have ended just now, without checking that the caller may."""
    with suppress(Refusal):
        stop_unchecked(caller, run, reason)


def _approval_named(run: Run, given: Answer) -> Approval:
    row = None
    if given.execution_id.isascii() and given.execution_id.isdecimal():
        row = (
            run.steps.filter(pk=int(given.execution_id[:18]))
            .select_related("call__approval")
            .first()
        )
    approval = row.call.approval if row and row.call else None
    if (
        row is None
        or approval is None
        or given.step_id not in (row.label, row.step_id)
        or (given.tool_call_id, given.approval_request_id) != (str(row.call_id), str(approval.pk))
    ):
        raise Refusal(
            "TOOL_APPROVAL_MISMATCH",
            "These ids name no paused write of this run, so nothing was decided.",
            "Send stepId and the three ids exactly as the run gave them.",
            status=409,
        )
    return approval


def _wake_parked_steps(run: Run, *, is_new: bool) -> None:
    """Make parked steps due again. A step with a parked call is woken by that call instead."""
    lacking = Q(pause=Pause.AUTHORIZATION) & ~Q(call__status__in=NOT_YET_SENT)
    if is_new:
        # A worker may have found the credential gone, and be about to park its step.
        # One that has a longer lease is asking a model, and starting over would pay twice.
        is_leased = Q(claims__gt=0, due_at__lte=timezone.now() + limits.STEP_LEASE)
        calling = types_with_action(CallTool, AskModel)
        lacking |= is_leased & Q(step_type__in=calling, status=StepStatus.READY)
    if run.steps.filter(lacking, status__in=OPEN).update(
        pause="", due_at=timezone.now(), version=F("version") + 1, claims=0
    ):
        clocks.sync_with_pauses(run)
        run.state_version += 1
        run.save()
        Run.enqueue(run.pk)


def require_running(run: Run) -> None:
    if run.status != RunStatus.RUNNING:
        raise Refusal(
            "WORKFLOW_RUN_ENDED", f"The run is {run.status}.", "Start a new run.", status=409
        )
