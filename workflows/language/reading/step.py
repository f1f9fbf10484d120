"""Reading one step."""

from collections.abc import Iterator

from workflows.language import limits
from workflows.language.filling import ARGUMENTS
from workflows.language.model import CHILD_PREFIX, OnError, Paginate, Retry, Step
from workflows.language.parameters import integer
from workflows.language.places import Place
from workflows.language.problems import quoted
from workflows.language.reading import vocabulary
from workflows.language.reading.fields import Fields, Report
from workflows.language.reading.nodes import Node
from workflows.language.selectors import (
    FIELDS_OF_SELECTOR,
    NAME_FIELDS,
    InvalidSelector,
    Selector,
    fields_with_names,
    parse_selector,
)
from workflows.language.steps import canonical, names_a_type, type_of

_TYPED = (*ARGUMENTS, "schema")
_ONLY_IN_A_FILE = "Write {}. Only `aevatar workflows push` turns a name into an id."
_MISPLACED = {
    name: f"Move it under {section}:." for name, section in vocabulary.SECTION_OF_FIELD.items()
}


def read_step(node: Node, report: Report) -> Step:
    fields = Fields(node, "the step", report)
    fields.allow(vocabulary.STEP + vocabulary.STEP_LEVEL_PARAMETERS, _MISPLACED)
    written_type = fields.text("type") or "llm_call"
    parameters, parameter_places, mappings = _parameters(fields)
    step_type = type_of(canonical(written_type))
    for name, value in step_type.alias_parameters.get(written_type.lower(), {}).items():
        parameters.setdefault(name, value)
    branches = list(_branches(fields))
    selector, selector_error = _selector(fields.section("capability"))
    on_error = fields.section("on_error").allow(vocabulary.ON_ERROR)
    paginate = fields.section("paginate").allow(vocabulary.PAGINATE)
    return Step(
        id=fields.name("id", required=True),
        type=step_type.name,
        parameters=parameters,
        mappings=mappings,
        next=fields.text("next") or None,
        branches={key: target for key, target, _ in branches},
        selector=selector,
        selector_error=selector_error,
        retry=_retry(fields),
        paginate=_paginate(paginate),
        on_error=_on_error(on_error),
        timeout_ms=_timeout_ms(fields),
        display_name=fields.text("display_name"),
        role=fields.text("target_role") or fields.text("role"),
        line=node.place.line,
        column=node.place.column,
        children=tuple(read_step(child, report) for child in fields.items("children")),
        places={
            **fields.places(),
            **parameter_places,
            **on_error.places("on_error."),
            **paginate.places("paginate."),
            **{f"branches.{key}": place for key, _, place in branches},
        },
    )


def _parameters(step: Fields) -> tuple[dict[str, str], dict[str, Place], frozenset[str]]:
    section = step.section("parameters")
    lifted = [name for name in vocabulary.STEP_LEVEL_PARAMETERS if name in step]
    for name in filter(section.nodes.__contains__, lifted):
        message = f"{name} has no effect here, because parameters has it too."
        step.report.warn(step[name].place, message, "Remove one of them.")
    holders = dict.fromkeys(lifted, step) | dict.fromkeys(section.nodes, section)
    mappings = frozenset(
        name
        for name, node in section.nodes.items()
        if isinstance(node.value, dict) and name.removeprefix(CHILD_PREFIX) in _TYPED
    )
    parameters = {name: held.string(name, typed=name in mappings) for name, held in holders.items()}
    for name in filter(names_a_type, parameters):
        parameters[name] = canonical(parameters[name])
    places = {f"parameters.{name}": held[name].place_with_parts() for name, held in holders.items()}
    return parameters, places, mappings


def _branches(step: Fields) -> Iterator[tuple[str, str, Place]]:
    node = step["branches"]
    if not isinstance(node.value, list):
        section = step.section("branches")
        for key, target in section.nodes.items():
            yield key, _branch_target(target, step.report), target.place
        return
    seen = set()
    for item in node.value:
        branch = Fields(item, "the branch", step.report)
        key = next(filter(None, map(branch.text, vocabulary.BRANCH_KEY)), "")
        if key in seen:
            step.report.add(item.place, f"The branch {quoted(key)} is repeated.")
        elif key:
            seen.add(key)
            yield key, _branch_target(item, step.report), item.place
        elif not branch.is_malformed:
            step.report.add(item.place, "The branch has no condition.", "Add condition:.")


def _branch_target(node: Node, report: Report) -> str:
    if isinstance(node.value, str | None):
        return (node.value or "").strip()
    branch = Fields(node, "the branch", report)
    return next(filter(None, map(branch.text, vocabulary.BRANCH_TARGET)), "")


def _selector(capability: Fields) -> tuple[Selector | None, str]:
    """Return the selector, or why it is invalid. A draft may have an unfinished one."""
    capability.allow(FIELDS_OF_SELECTOR)
    allows_names = capability.report.allows_names
    for kind, known in FIELDS_OF_SELECTOR.items():
        if isinstance(capability[kind].value, dict):
            fixes = {
                NAME_FIELDS[id]: _ONLY_IN_A_FILE.format(id) for id in known if id in NAME_FIELDS
            }
            capability.section(kind).allow(
                fields_with_names(kind) if allows_names else known, fixes
            )
    if not capability.nodes:
        return None, ""
    try:
        return parse_selector(capability.node.plain(), allows_names=allows_names), ""
    except InvalidSelector as error:
        return None, error.message


def _retry(step: Fields) -> Retry:
    if step["retry"].value is None:
        return Retry()
    retry = step.section("retry").allow(vocabulary.RETRY)
    return Retry(
        max_attempts=retry.integer("max_attempts", default=3, least=1, most=limits.RETRY_ATTEMPTS),
        backoff=retry.choice("backoff", vocabulary.BACKOFFS),
        delay_ms=retry.integer("delay_ms", default=1000, least=0, most=limits.RETRY_DELAY_MS),
    )


def _paginate(fields: Fields) -> Paginate | None:
    if fields.node.value is None or fields.is_malformed:
        return None
    if "items" not in fields:
        fix = "Add items:, the JMESPath of a page's list. Write '@' if the page is the list."
        fields.report.add(fields.node.place, "Paginate has no items.", fix)
    return Paginate(
        items=fields.text("items"),
        parameter=fields.name("parameter", required=True),
        next=fields.text("next"),
        max_pages=fields.integer(
            "max_pages", default=limits.DEFAULT_PAGES, least=1, most=limits.PAGES
        ),
    )


def _on_error(fields: Fields) -> OnError:
    strategy = fields.choice("strategy", vocabulary.STRATEGIES)
    fallback = fields.text("fallback_step") or fields.text("fallback")
    has_default = fields["default_output"].value is not None
    return OnError(
        strategy=strategy,
        default_output=fields.string("default_output") if has_default else None,
        fallback_step=fallback if strategy == "fallback" else None,
    )


def _timeout_ms(step: Fields) -> int | None:
    written = integer(step.text("timeout_ms"))
    if written is not None and written <= 0:
        return None
    least, most = limits.MIN_TIMEOUT_MS, limits.MAX_TIMEOUT_MS
    return step.integer("timeout_ms", default=0, least=least, most=most) or None
