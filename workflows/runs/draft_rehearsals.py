"""Rehearses a draft on stand-ins alone. It has no grant, so none of its calls could be sent."""

from connected_services.callers.caller import Caller
from connected_services.execution import executor
from connected_services.execution.executor import Submission
from connected_services.proto.contracts_pb2 import READ_ONLY, Origin
from foundation.refusals import Link, Refusal
from workflows.binding import plans
from workflows.binding.blockers import Blocked
from workflows.binding.readiness import LiveFacts
from workflows.definitions import define_in, definition_of, store_revision
from workflows.language.actions import AskModel, CallTool, Done
from workflows.models import Binding, Run, StepRun, Workflow, values
from workflows.proto.proofs_pb2 import Proof
from workflows.runs import admissions, frames, invokers, model_calls, rehearsals, service_calls
from workflows.runs.results import Result, UnderLock

_UNBOUND_HINT = "A write asks unless its binder allows it to run unattended."


def binding_for(caller: Caller, workflow: Workflow) -> Binding:
    """Freeze the newest draft for a rehearsal, unless something would keep it from being bound."""
    draft = workflow.draft
    try:
        definition = define_in(workflow.scope, draft.yaml, draft.inline_yamls)
        plan = plans.plan(caller, definition, LiveFacts(caller, only_rehearses=True))
        plans.refuse(plan.blockers + plan.gaps)
    except Refusal as refusal:
        said = refusal.wording
        refusal.on_pages(
            f"Version {draft.version} cannot be rehearsed. {said.message}",
            said.next_action,
            Link("Open it in Studio", workflow.studio_url),
        )
        raise
    frozen = {
        "revision": store_revision(workflow, definition),
        "draft_version": draft.version,
        "is_draft": True,
    }
    # Two rehearsals at once may each make one, which does no harm.
    return Binding.objects.filter(**frozen).first() or Binding.objects.create(**frozen)


def answer(run: Run, row: StepRun, action: CallTool | AskModel) -> Result | UnderLock:
    if isinstance(action, AskModel):
        said = rehearsals.required_stand_in(run, row)
        return model_calls.checked(action, said.output) if isinstance(said, Done) else said
    return _withhold(run, row, action)


def _withhold(run: Run, row: StepRun, tool: CallTool) -> Result | UnderLock:
    """Build a call as it would be sent once bound, and answer it from its stand-in."""
    try:
        if (invoker := values.credential(run).caller()) is None:
            return invokers.await_resume(run, row)
        if wait := invokers.back_off(invoker):
            return wait
        proof = _prove(invoker, run, row)
        lookups = admissions.lookups_for(run, row, proof)
        request, view = admissions.build(proof, tool.arguments, lookups)
        view.runs_a_program = proof.is_code
        asks = proof.contract.risk != READ_ONLY and not proof.is_code
        origin = Origin(ask_because=_UNBOUND_HINT if asks else "")
        admission = admissions.describe(invoker, proof, request, view, origin)
        call = executor.draft(Submission(invoker, service_calls.TOOL_SET, admission, ""))
        return rehearsals.withhold(run, row, call, admission)
    except Refusal as refusal:
        return service_calls.after_refusal(run, row, tool.tool, refusal)


def _prove(invoker: Caller, run: Run, row: StepRun) -> Proof:
    revision = run.binding.revision
    site = definition_of(revision).call_sites[frames.call_site_of(run, row)]
    try:
        return plans.prove(site, revision.content_hash, LiveFacts(invoker, only_rehearses=True))
    except Blocked as blocked:
        raise plans.refusal_for([blocked.blocker]) from blocked
