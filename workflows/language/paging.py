"""A step's `paginate`: each page's arguments and items, and the mistakes that show before a run."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from workflows.language import json_text, limits, queries
from workflows.language.arguments import Input, read_arguments, written_arguments
from workflows.language.expressions import has_expression
from workflows.language.model import Paginate, Step
from workflows.language.places import Finding
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.selectors import AuthoredSelector

ONLY_READS = "paginate is only for a call that reads."
NO_FILES = "paginate reads JSON, and this call gives a file."

_NO_CURSOR = ("null", '""', "false")
_SAYS_MORE = ("hasmore", "hasnext", "hasnextpage")
# Above that of nextPageToken to prevPageToken or nextSyncToken, which a last page may have.
_MISSPELT_RATIO = 0.9


def first_arguments(paginate: Paginate, arguments: str) -> str:
    if paginate.next:
        return with_cursor(paginate, arguments, cursor_in(paginate, arguments))
    if cursor_in(paginate, arguments):
        raise StepError(f"paginate counts {quoted(paginate.parameter)}, so leave it out of query")
    return with_cursor(paginate, arguments, "1")


def cursor_in(paginate: Paginate, arguments: str) -> str:
    """Return the JSON text of the parameter's value, or "" if it has none."""
    value = _query_of(read_arguments(arguments)).get(paginate.parameter)
    return "" if value is None else json_text.write(value)


def with_cursor(paginate: Paginate, arguments: str, cursor: str) -> str:
    if not cursor:
        return arguments
    given = read_arguments(arguments)
    query = _query_of(given) | {paginate.parameter: json_text.Verbatim(cursor)}
    return json_text.write(given | {"query": query})


def items_of(paginate: Paginate, page: str) -> str:
    """Return the page's items, as a compact JSON array."""
    items = queries.evaluator().search(paginate.items, page, "the answer")
    if not items.startswith("["):
        raise StepError(f"items, {quoted(paginate.items)}, gives {quoted(items)} and not a list")
    return items


def cursor_after(paginate: Paginate, page: str, items: str, number: int) -> str:
    """Return the JSON text of the parameter's value for the following page, or "" at the end."""
    if not paginate.next:
        return "" if items == "[]" else str(number + 1)
    cursor = queries.evaluator().search(paginate.next, page, "the answer")
    if cursor in _NO_CURSOR:
        _refuse_early_end(paginate.next, page, is_first=number == 1)
        return ""
    if cursor == "true" or cursor.startswith(("[", "{")):
        raise StepError(f"next gives {quoted(cursor)}, and not a string or a number")
    return cursor


def joined(pages: list[str]) -> str:
    """Join the pages. A record that an insertion pushed on to a later page is given once."""
    kept: list[str] = []
    earlier: set[str] = set()
    for page in pages:
        items = json_text.elements(page) or []
        kept += (item for item in items if not (item in earlier and _is_a_record(item)))
        earlier.update(items)
    return f"[{','.join(kept)}]"


def _is_a_record(item: str) -> bool:
    return "id" in json_text.members(item)


def as_input(paginate: Paginate) -> Input:
    """Describe the parameter as a binder sees it."""
    source = f"each page's {paginate.next}" if paginate.next else "1, 2, 3, ..."
    text = f"{source}, for at most {paginate.max_pages:,} pages"
    return Input(f"query.{paginate.parameter}", text, is_fixed=False)


def undeclared(paginate: Paginate, declared: list[str]) -> tuple[str, str] | None:
    """Return a message and a fix, unless the parameter is one of the call's query parameters."""
    if paginate.parameter in declared:
        return None
    fix = did_you_mean(paginate.parameter, declared) or f"It has: {', '.join(declared) or 'none'}."
    return f"The call has no query parameter {quoted(paginate.parameter)} to page by.", fix


def mistakes(step: Step, calls_a_service: bool) -> Iterator[Finding]:
    if (paginate := step.paginate) is None:
        return
    place, at_parameter = step.place("paginate"), step.place("paginate.parameter")
    if not calls_a_service:
        yield Finding(place, ONLY_READS, "Put it on a tool_call with tool: nyxid_proxy.")
        return
    yield from _expression_mistakes(step, paginate)
    if isinstance(selector := step.selector, AuthoredSelector):
        if selector.risk != "read_only":
            yield Finding(place, ONLY_READS, "Remove it.")
        elif selector.response_mode != "text":
            yield Finding(place, NO_FILES, "Use response_mode: text.")
        elif found := undeclared(paginate, list(selector.query_parameters)):
            yield Finding(at_parameter, found[0], "Add it to query_parameters.")
    try:
        # Arguments that are not JSON are reported with the call site.
        with suppress(json_text.InvalidJson):
            first_arguments(paginate, written_arguments(step) or "{}")
    except StepError as error:
        yield Finding.of_error(at_parameter, error)


def _expression_mistakes(step: Step, paginate: Paginate) -> Iterator[Finding]:
    for name, expression in (("items", paginate.items), ("next", paginate.next)):
        place = step.place(f"paginate.{name}")
        try:
            if has_expression(expression):
                raise StepError(f"{name} must be fixed text, without ${{...}}")
            if expression:
                queries.evaluator().check(expression)
        except StepError as error:
            yield Finding.of_error(place, error)
            return
    if not paginate.next and queries.evaluator().may_drop_items(paginate.items):
        message = "items could leave a page empty, which would be taken for the end of the list."
        yield Finding(step.place("paginate.items"), message, "Filter the list in a later step.")


def _query_of(arguments: dict[str, Any]) -> dict[str, Any]:
    query = {} if arguments.get("query") is None else arguments["query"]
    if not isinstance(query, dict):
        raise json_text.InvalidJson("query in arguments is not a JSON object")
    return query


def _refuse_early_end(expression: str, page: str, *, is_first: bool) -> None:
    """A wrong path gives null, as a last page does, so look for signs that the list goes on."""
    if not (wanted := _folded(queries.evaluator().field_read_by(expression))):
        return
    if isinstance(read := json_text.read(page, "the answer"), list) and read:
        raise StepError(f"next, {quoted(expression)}, reads a field, but the page is a list")
    for path, name, value in _fields(read):
        # After the first page the path is known to be right, and a page may echo its own cursor.
        is_cursor = is_first and isinstance(value, str | json_text.Number) and value != ""
        is_alike = SequenceMatcher(None, wanted, name).ratio() >= _MISSPELT_RATIO
        if (is_cursor and is_alike) or (value is True and name in _SAYS_MORE):
            raise StepError(f"next, {quoted(expression)}, gives nothing, but {quoted(path)} is set")


def _fields(page: Any) -> Iterator[tuple[str, str, Any]]:
    """Yield the path, the folded name and the value of the first fields outside any list."""
    found = [("", page)]
    for prefix, value in found:
        for name, inner in value.items() if isinstance(value, dict) else ():
            if len(found) > limits.SUGGESTION_CANDIDATES:
                return
            found.append((f"{prefix}{name}.", inner))
            yield prefix + name, _folded(name), inner


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, name[: limits.SUGGESTION_CHARS].lower()))
