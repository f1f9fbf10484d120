"""What Studio's editor completes and draws beside the text: names, ids and a run's values."""

import hashlib
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Max
from django.http import Http404, HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_safe

from connected_services.callers.caller import Caller
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from foundation.text import one_line
from workflows import limits
from workflows.admin import wording
from workflows.admin.base import for_scripts, get_workflow
from workflows.binding.blockers import Blocked
from workflows.binding.names import Directory
from workflows.definitions import definition_of
from workflows.language import json_text, model
from workflows.language.expression_functions import function_names
from workflows.language.expression_mistakes import ExpressionChecker, names_of_a_child
from workflows.language.reading import vocabulary
from workflows.language.references import Target, targets_in
from workflows.language.schema import json_schema
from workflows.language.selectors import NAME_FIELDS
from workflows.language.steps import type_of
from workflows.language.variables import JSON_PREFIX, RUN_NAMES, STEP_PREFIX
from workflows.models import Run, Workflow, values
from workflows.models.runs import RunStatus
from workflows.runs import actions


def language() -> dict[str, Any]:
    return {
        "schema": json_schema(),
        "onlyInFiles": list(NAME_FIELDS.values()),
        "jumps": vocabulary.JUMPS,
        "functions": function_names(),
        "names": ["input", *RUN_NAMES],
    }


def outline_of(workflow: model.Workflow) -> dict[str, Any]:
    steps = [
        {
            "id": step.id,
            "line": step.place("id").line,
            "digest": _digest(step),
            "names": names_of_a_child(children)
            if (children := type_of(step.type).children)
            else (),
        }
        for step in workflow.steps
    ]
    return {"name": workflow.name, "names": ExpressionChecker(workflow).names(), "steps": steps}


def ids_in(texts: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return where each id is written, with its key in `names_of_ids`."""
    places = {
        (document, reference.field_place.line, _key(target, reference is target.operation)): None
        for document, text in texts.items()
        for target in targets_in(text)
        for reference in target.references
    }
    return [{"document": document, "line": line, "key": key} for document, line, key in places]


def names_of_ids(directory: Directory, texts: Mapping[str, str]) -> dict[str, str]:
    """Name the ids that this person can see. Readiness says why the others cannot be seen."""
    names = {}
    for target in (target for text in texts.values() for target in targets_in(text)):
        with suppress(Refusal, Blocked):
            if not (service := directory.service(target.service.value)):
                continue
            names[_key(target, False)] = f"{service.label} ({service.service_slug})"
            if entry := target.operation and directory.operation(service, target.operation.value):
                names[_key(target, True)] = f"{entry.name} ({entry.method} {entry.path})"
    return {key: one_line(name, limits.PREVIEW_CHARS) for key, name in names.items()}


def finished_runs(person: Caller, workflow: Workflow) -> list[Run]:
    """Return the newest finished runs whose values this person may see."""
    theirs = workflow.runs.filter(invoker=person.subject).exclude(status=RunStatus.RUNNING)
    newest = theirs.select_related("binding")[: limits.OFFERED_RUNS]
    return [run for run in newest if actions.is_invoker(person, run)]


@require_safe
@for_scripts
def run_values(request: HttpRequest, pk: int, run_id: UUID) -> JsonResponse:
    run = get_object_or_404(get_workflow(request, pk).runs, pk=run_id)
    if not actions.is_invoker(person_of(request), run):
        raise Http404
    return JsonResponse({"steps": list(_last_values(run))})


def _last_values(run: Run) -> Iterator[dict[str, Any]]:
    """Yield the last execution of each step as written."""
    written = run.steps.filter(nesting=0, is_page=False).order_by()
    last = written.values("workflow_name", "step_id").annotate(last=Max("pk"))
    rows = run.steps.filter(pk__in=last.values("last"))
    workflows, room = definition_of(run.binding.revision).by_name, limits.PREVIEWED_RUN_CHARS
    for row in rows:
        # A retry carries over a loop's finished items, whose steps may have been mended away.
        if (step := workflows[row.workflow_name].steps_by_id.get(row.step_id)) is None:
            continue
        ref = row.error_ref or row.output_ref
        text = values.load(run, ref) if room > 0 and ref else ""
        room -= len(text or "")
        state, prefix = wording.STEP_STATES[row.status], f"{STEP_PREFIX}{row.step_id}.{JSON_PREFIX}"
        paths = islice(_paths("" if row.error_ref else text or ""), limits.OFFERED_FIELDS)
        yield {
            "workflow": row.workflow_name,
            "id": row.step_id,
            "digest": _digest(step),
            "state": state.label,
            "tone": state.tone,
            "preview": "(no longer kept)" if text is None else one_line(text, limits.PREVIEW_CHARS),
            "names": [prefix + path for path in paths],
            "url": reverse("admin:workflows_run_step", args=[run.pk, row.pk]) + "?only_data",
        }


def _paths(output: str) -> Iterator[str]:
    """Yield the paths in a JSON value, shallowest first. Only a list's first item is followed."""
    waiting = deque([("", output)])
    while waiting:
        prefix, text = waiting.popleft()
        members = json_text.members(text, is_valid=bool(prefix)).items()
        for key, value in islice(members, 1 if text.lstrip().startswith("[") else None):
            # Any other key is a service's text that would change the YAML round it.
            if key.replace("-", "_").replace("_", "a").isalnum():
                yield prefix + key
                if prefix.count(".") < limits.SKELETON_DEPTH:
                    waiting.append((f"{prefix}{key}.", value))


def _key(target: Target, of_operation: bool) -> str:
    return "\n".join(each.value for each in target.references[: 1 + of_operation])


def _digest(step: model.Step) -> str:
    """Return what differs if the step was edited, and not if it only moved."""
    placeless = replace(step, line=1, column=1, children=(), mappings=frozenset())
    return hashlib.sha256(ascii(placeless).encode()).hexdigest()[:16]
