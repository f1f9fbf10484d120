"""Plans a binding: the proofs that it would store, and its blockers. A plan grants nothing."""

from dataclasses import dataclass, replace

from connected_services.callers.caller import Caller
from connected_services.proto.contracts_pb2 import READ_ONLY, Operation
from foundation.refusals import Refusal, Unauthorized, Unavailable
from workflows.binding import code_service
from workflows.binding.blockers import SOURCE_UNAVAILABLE, Blocked, Blocker
from workflows.binding.code_service import CodeRoute
from workflows.binding.readiness import LiveFacts
from workflows.definitions import Definition
from workflows.language import paging
from workflows.language.call_sites import CallSite
from workflows.language.families import raced_writes
from workflows.language.model import Paginate
from workflows.language.problems import STEP_INVALID, Problem
from workflows.language.selectors import AuthoredSelector
from workflows.proto.proofs_pb2 import Proof

SELECTION_REQUIRED = "NYXID_OPERATION_SELECTION_REQUIRED"


@dataclass(frozen=True)
class PlannedSite:
    call_site: CallSite
    proof: Proof

    @property
    def writes(self) -> bool:
        return self.proof.contract.risk != READ_ONLY

    @property
    def is_personal(self) -> bool:
        """Whether the service is personal, so that only its owner could run the step."""
        return not self.proof.instance.HasField("organisation")


@dataclass(frozen=True)
class Plan:
    definition: Definition
    sites: list[PlannedSite]
    # In call sites that name a request.
    blockers: list[Blocker]
    # What a draft may still lack when it is previewed: a selector, a child, a step type we run.
    gaps: list[Blocker]
    # What binding would change in NyxID.
    route_change: CodeRoute | None = None


def plan(caller: Caller, definition: Definition, facts: LiveFacts | None = None) -> Plan:
    facts, content_hash = facts or LiveFacts(caller), definition.content_hash()
    sites, blockers, code_route = [], [], None
    for site in definition.call_sites.values():
        if site.problems:
            continue
        try:
            sites.append(PlannedSite(site, prove(site, content_hash, facts)))
            if site.is_code:
                code_route = facts.code_route()
        except Blocked as blocked:
            blockers.append(
                replace(
                    blocked.blocker,
                    call_site_id=site.id,
                    workflow=_child_name(definition, site.workflow_name),
                    line=site.step.line,
                    column=site.step.column,
                )
            )
    errors, gaps = static_blockers(definition)
    writes = {site.call_site.id for site in sites if site.writes}
    blockers += [
        _from_problem(definition, *raced) for raced in raced_writes(definition, writes.__contains__)
    ]
    route_change = code_route if code_route and code_route.patch else None
    return Plan(definition, sites, errors + blockers, gaps, route_change)


def prove(site: CallSite, content_hash: str, facts: LiveFacts) -> Proof:
    """Freeze a call site against what NyxID shows now, or raise Blocked."""
    if site.selector:
        instance, contract = facts.admit(site.selector)
        # The language has checked an authored request already.
        if site.step.paginate and not isinstance(site.selector, AuthoredSelector):
            _require_pageable(site.step.paginate, contract)
    else:
        instance, contract = facts.code_route().instance, code_service.CONTRACT
    proof = Proof(
        call_site_id=site.id,
        revision_hash=content_hash,
        instance=instance,
        contract=contract,
        is_authored=isinstance(site.selector, AuthoredSelector),
        is_code=site.is_code,
    )
    proof.instance.ClearField("recommended_skill_refs")
    return proof


def _require_pageable(paginate: Paginate, contract: Operation) -> None:
    declared = [each.name for each in contract.parameters if each.location == "query"]
    problem = paging.undeclared(paginate, declared)
    if contract.risk != READ_ONLY:
        problem = paging.ONLY_READS, "Remove it."
    elif contract.binary_response:
        problem = paging.NO_FILES, "Remove it."
    if problem:
        raise Blocked("OPERATION_SELECTION_REQUIRED", STEP_INVALID, *problem)


def static_blockers(definition: Definition) -> tuple[list[Blocker], list[Blocker]]:
    """Return the errors and the gaps that can be found without asking NyxID."""
    errors: list[Blocker] = []
    gaps: list[Blocker] = []
    for site in definition.call_sites.values():
        found = [_from_problem(definition, site.workflow_name, p, site.id) for p in site.problems]
        (errors if site.step.selector or site.step.selector_error else gaps).extend(found)
    for name, (problems, _) in definition.checked.items():
        gaps += [_from_problem(definition, name, problem) for problem in problems]
    for workflow, step, name in definition.missing_children():
        problem = Problem(
            "WORKFLOW_CHILD_NOT_FOUND",
            f"Step '{step.id}' calls '{name}', which is neither inline nor bound here.",
            step.line,
            step.column,
            "Add it as a child workflow, or bind it in this scope first.",
        )
        gaps.append(_from_problem(definition, workflow.name, problem))
    return errors, gaps


def refuse(blockers: list[Blocker]) -> None:
    if blockers:
        raise refusal_for(blockers)


def refusal_for(blockers: list[Blocker]) -> Refusal:
    """Return a Refusal whose message names each blocker's code, as clients expect."""
    first = next((b for b in blockers if b.code == SOURCE_UNAVAILABLE), blockers[0])
    kinds = {SOURCE_UNAVAILABLE: Unavailable, "NYXID_CALLER_ACCESS_REQUIRED": Unauthorized}
    return kinds.get(first.code, Refusal)(
        first.code,
        " ".join(
            f"{b.code}: {b.call_site_id + ': ' if b.call_site_id else ''}{b.message}"
            for b in blockers
        ),
        first.next_action,
        blockers=[blocker.document() for blocker in blockers],
    ).on_pages(" ".join(dict.fromkeys(b.message for b in blockers)), first.wording.next_action)


def _from_problem(
    definition: Definition, name: str, problem: Problem, call_site_id: str = ""
) -> Blocker:
    return Blocker(
        "OPERATION_SELECTION_REQUIRED",
        problem.code,
        problem.message,
        problem.fix or "Correct the workflow.",
        call_site_id,
        _child_name(definition, name),
        problem.line,
        problem.column,
    )


def _child_name(definition: Definition, name: str) -> str:
    return "" if name == definition.root.name else name
