"""Refuses a draft in which the Studio agent has invented a selector."""

import re
from collections.abc import Iterable, Iterator

from agent_tools.services import search
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows.language.model import Step
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow, quoted
from workflows.language.selectors import FIELDS_OF_SELECTOR, PublishedSelector, Selector
from workflows.models import Workflow

_NAMES_A_SELECTOR = re.compile("|".join(FIELDS_OF_SELECTOR))


def refuse_invented(caller: Caller, text: str, workflow: Workflow | None) -> None:
    """Require each selector to be one that NyxID publishes now, or that the draft already has."""
    try:
        selecting = list(_selecting(parse(text).steps))
    except InvalidWorkflow as error:
        if _NAMES_A_SELECTOR.search(text):
            raise _refusal(f"Its selectors cannot be checked until it parses: {error}") from error
        return
    known = _already_drafted(workflow) if workflow else set()
    if any(step.selector not in known for step in selecting):
        known |= _published(caller)
    if invented := [quoted(step.id) for step in selecting if step.selector not in known]:
        raise _refusal(f"These steps have a selector that was not listed: {', '.join(invented)}.")


def _selecting(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        if step.selector or step.selector_error:
            yield step
        yield from _selecting(step.children)


def _published(caller: Caller) -> set[Selector]:
    found, _ = search.find_operations(caller, "")
    return {PublishedSelector(i.user_service_id, operation.operation_id) for i, operation in found}


def _already_drafted(workflow: Workflow) -> set[Selector]:
    try:
        steps = parse(workflow.draft.yaml).steps
    except InvalidWorkflow:
        return set()
    return {step.selector for step in _selecting(steps) if step.selector}


def _refusal(reason: str) -> Refusal:
    return Refusal(
        "NYXID_OPERATION_SELECTION_REQUIRED",
        f"The draft was not saved. {reason}",
        "Copy a selector from list_external_workflow_capabilities. If none fits, leave "
        "`capability` out of the step, and save again.",
    )
