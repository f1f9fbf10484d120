"""The JSON endpoints behind Studio's editor. Only `save` changes the draft."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST, require_safe

from agent_tools.services.search import find_operations, operation_summary, with_raised_risks
from connected_services.limits import SEARCH_QUERY_CHARS
from console.sign_in.person import person_of
from foundation.refusals import Refusal, invalid_arguments
from foundation.text import parse_arguments
from workflows import drafts, limits
from workflows.admin import differences, editor_notes, graph, snippets
from workflows.admin.base import for_scripts, get_workflow, part, workflow_context
from workflows.admin.terms import terms_of
from workflows.api.drafts import SavedDraft
from workflows.binding import plans
from workflows.binding.blockers import SOURCE_UNAVAILABLE
from workflows.binding.names import Directory
from workflows.binding.readiness import LiveFacts
from workflows.definitions import Definition, define_in, definition_of, problem_document
from workflows.drafts import Content
from workflows.drift import findings
from workflows.language import model
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow
from workflows.limits import CHILD_WORKFLOWS
from workflows.models import BoundCallSite, Role, Workflow
from workflows.runs.rehearsals import stand_in_names

_LABELS = {"yaml": "The YAML", "inlineWorkflowYamls": "Child workflows", "workflowName": "Name"}


@require_POST
@for_scripts
def check(request: HttpRequest, pk: int) -> JsonResponse:
    """Return problems and graphs by document, without asking NyxID. "" is the main document."""
    workflow, (content, _) = get_workflow(request, pk), _posted(request)
    problems: list[dict[str, Any]] = []
    parsed: dict[str, model.Workflow] = {}
    for name, text in _texts(content).items():
        try:
            parsed[name] = parse(text)
        except InvalidWorkflow as error:
            problems += [_problem(problem_document(each), name) for each in error.problems]

    sites, is_bound, stand_ins = [], False, []
    if not problems:
        documents = {each.name: name for name, each in parsed.items()} | {"": ""}
        try:
            definition = define_in(workflow.scope, content.yaml, content.inline_yamls)
        except Refusal as refusal:
            problems.append(_problem({"message": refusal.wording.message}, ""))
        else:
            problems += _blockers(definition, documents) + _warnings(definition, documents)
            sites, is_bound = _sites(definition, documents), _is_bound(workflow, definition)
            stand_ins = stand_in_names(definition)
    graphs = [(name, _graph(request, each)) for name, each in parsed.items()]
    return JsonResponse(
        {
            "problems": problems,
            "graphs": graphs,
            "outlines": [(name, editor_notes.outline_of(each)) for name, each in parsed.items()],
            "ids": editor_notes.ids_in({name: _texts(content)[name] for name in parsed}),
            "sites": sites,
            "isBound": is_bound,
            "standIns": stand_ins,
        }
    )


@require_POST
@for_scripts
def readiness(request: HttpRequest, pk: int) -> JsonResponse:
    workflow, (content, _) = get_workflow(request, pk), _posted(request)
    person, blockers = person_of(request), []
    facts, context = LiveFacts(person), {}
    if workflow.binding:
        findings.refresh(workflow.binding, facts)
    # What keeps it from being defined is already marked in the editor.
    with suppress(Refusal):
        definition = define_in(workflow.scope, content.yaml, content.inline_yamls)
        plan = plans.plan(person, definition, facts)
        errors, gaps = plans.static_blockers(definition)
        live = [each for each in plan.blockers if each not in errors]
        blockers = [each for each in live if each.code != SOURCE_UNAVAILABLE]
        sites = terms_of(definition, (site.proof for site in plan.sites))
        stopped = _stopped_sites(workflow, definition)
        context = {
            "parses": True,
            "sites": [(each, stopped.get(each.site.id)) for each in sites],
            "will_fail": any(each.predicted_failure for each in sites),
            "is_bound": _is_bound(workflow, definition),
            "is_valid": not (errors or gaps),
            "blockers": blockers,
            "outage": next((each for each in live if each.code == SOURCE_UNAVAILABLE), None),
        }
    marks = [
        {"site": b.call_site_id, "message": b.message, "fix": b.wording.next_action}
        for b in blockers
    ]
    names = editor_notes.names_of_ids(Directory(person, facts.catalog), _texts(content))
    # Read afresh, because the author may have saved while NyxID was asked.
    workflow = get_workflow(request, pk)
    saved = workflow.draft
    is_saved = (content.yaml, content.inline_yamls) == (saved.yaml, saved.inline_yamls)
    context |= workflow_context(request, workflow) | {"is_saved": is_saved}
    html, heading = (part(request, name, context) for name in ("readiness", "heading"))
    return JsonResponse({"html": html, "heading": heading, "problems": marks, "idNames": names})


@require_POST
@for_scripts
def save(request: HttpRequest, pk: int) -> JsonResponse:
    workflow, (content, body) = get_workflow(request, pk, Role.AUTHOR), _posted(request)
    content = Content(content.yaml, content.inline_yamls, workflow.draft.layout)
    base_version = body.get("baseVersion") or 0
    try:
        workflow = drafts.save(
            person_of(request), workflow, content, base_version, body.get("workflowName") or ""
        )
    except Refusal as refusal:
        if refusal.code != "WORKFLOW_DRAFT_CONFLICT":
            raise
        conflict = _conflict(request, get_workflow(request, pk), content, base_version)
        return JsonResponse({"conflict": conflict}, status=409)
    heading = part(request, "heading", workflow_context(request, workflow))
    return JsonResponse({"version": workflow.version, "heading": heading})


@require_POST
@for_scripts
def newest(request: HttpRequest, pk: int) -> JsonResponse:
    """Return the newest version, and the conflict to show if the author has unsaved edits."""
    workflow, (content, body) = get_workflow(request, pk, Role.AUTHOR), _posted(request)
    shown = {
        "name": workflow.name,
        "heading": part(request, "heading", workflow_context(request, workflow)),
        "conflict": _conflict(request, workflow, content, body.get("baseVersion") or 0),
    }
    return JsonResponse(for_editor(workflow) | shown)


@require_safe
@for_scripts
def operations(request: HttpRequest, pk: int) -> JsonResponse:
    get_workflow(request, pk, Role.AUTHOR)
    person, query = person_of(request), request.GET.get("q", "")
    if len(query) > SEARCH_QUERY_CHARS:
        raise invalid_arguments(f"Search for at most {SEARCH_QUERY_CHARS} characters.")
    found, _ = find_operations(person, query)
    context = {
        "operations": [
            operation_summary(*each) | {"step": snippets.for_operation(*each)}
            for each in with_raised_risks(person, found[: limits.SEARCH_RESULTS])
        ],
        "more": max(len(found) - limits.SEARCH_RESULTS, 0),
        "services": [(each, snippets.for_request(each)) for each in person.inventory.ready],
    }
    return JsonResponse({"html": part(request, "operations", context)})


def for_editor(workflow: Workflow) -> dict[str, Any]:
    draft = workflow.draft
    return {"version": draft.version, "documents": [("", draft.yaml), *draft.inline_yamls.items()]}


def _texts(content: Content) -> dict[str, str]:
    """Return each document's text. Too many children are refused elsewhere, as a whole."""
    children = content.inline_yamls if len(content.inline_yamls) <= CHILD_WORKFLOWS else {}
    return {"": content.yaml, **children}


def _posted(request: HttpRequest) -> tuple[Content, dict[str, Any]]:
    try:
        given = SavedDraft(data=parse_arguments(request.body))
    except ValueError as error:
        raise invalid_arguments(f"The draft cannot be read: {error}") from error
    if not given.is_valid():
        causes = (
            f"{_LABELS.get(name, 'The draft')}: {_first(errors)}"
            for name, errors in given.errors.items()
        )
        raise invalid_arguments(" ".join(causes))
    body = given.validated_data
    return Content(body["yaml"], body.get("inlineWorkflowYamls") or {}), body


def _first(errors: Any) -> str:
    if isinstance(errors, dict):
        errors = next(iter(errors.values()))
    return str(errors[0])


def _conflict(request: HttpRequest, workflow: Workflow, mine: Content, base_version: int) -> str:
    newest, base = workflow.draft, workflow.drafts.filter(version=base_version).first()
    context = {
        "newest": newest,
        "theirs": differences.between(base, newest),
        "overwritten": differences.between(newest, mine),
    }
    return part(request, "conflict", context)


def _is_bound(workflow: Workflow, definition: Definition) -> bool:
    binding = workflow.binding
    return binding is not None and definition.has_hash(binding.revision.content_hash)


def _stopped_sites(workflow: Workflow, definition: Definition) -> dict[str, BoundCallSite]:
    """Return the revoked and drifted call sites at which the editor has the same call as before."""
    if workflow.binding is None or not (rows := workflow.binding.stopped_sites):
        return {}
    bound = definition_of(workflow.binding.revision).call_sites
    same = {
        site.id
        for site in definition.call_sites.values()
        if site.id in bound and site.selector == bound[site.id].selector
    }
    return {row.call_site_id: row for row in rows if row.call_site_id in same}


def _blockers(definition: Definition, documents: dict[str, str]) -> list[dict[str, Any]]:
    errors, gaps = plans.static_blockers(definition)
    return [
        _problem(
            {
                "message": each.message,
                "fix": each.next_action,
                "line": each.line,
                "column": each.column,
            },
            documents.get(each.workflow),
        )
        for each in errors + gaps
    ]


def _warnings(definition: Definition, documents: dict[str, str]) -> list[dict[str, Any]]:
    """Return the warnings, except for children copied from the scope, which are not editable."""
    return [
        _problem(warning, documents[name], "warning")
        for warning in definition.warnings()
        if (name := str(warning["workflow"] or "")) in documents
    ]


def _sites(definition: Definition, documents: dict[str, str]) -> list[dict[str, Any]]:
    """Return each call site's line and request. The editor rechecks a request that changes."""
    return [
        {
            "id": site.id,
            "document": documents.get(site.workflow_name),
            "line": site.step.place("capability").line,
            "column": site.step.place("capability").column,
            "request": repr((site.selector, site.arguments)),
        }
        for site in definition.call_sites.values()
    ]


def _problem(
    found: dict[str, Any], document: str | None, severity: str = "error"
) -> dict[str, Any]:
    """Format a problem. `document` is None if it is in another workflow of the scope."""
    fields = {name: found.get(name) for name in ("message", "fix", "line", "column")}
    return fields | {"document": document, "severity": severity}


def _graph(request: HttpRequest, workflow: model.Workflow) -> str:
    marks = {step.id: graph.Mark(f"#line-{step.line}") for step in workflow.steps}
    return part(request, "graph", {"graph": graph.draw(workflow, marks)})
