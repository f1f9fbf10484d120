"""Detects that an answer may be one page of several, and advises how to get the next.

The advice uses only text and names from this file. A provider's cursor is returned beside it.
"""

from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from connected_services import limits, request_bodies
from connected_services.nyxid.transport import Answer
from connected_services.proto.contracts_pb2 import Admission

# How far down an answer its list and its paging fields are looked for.
_LEVELS = 4
# A field that holds the next page's cursor, and the parameters that usually take it.
_CURSORS = {
    "next_cursor": ("cursor", "start_cursor"),
    "nextCursor": ("cursor",),
    "nextPageToken": ("pageToken", "nextPageToken"),
    "next_page_token": ("page_token", "next_page_token"),
    "page_token": ("page_token",),
    "next_token": ("pagination_token", "next_token"),
    "nextToken": ("nextToken",),
    "NextToken": ("NextToken",),
    "next_page": ("page",),
    "endCursor": ("after",),
    "after": ("after",),
    "offset": ("offset",),
    **dict.fromkeys(
        ("next", "next_page_uri", "next_page_url", "nextLink", "nextRecordsUrl", "@odata.nextLink"),
        (),
    ),
}
_HAS_MORE = ("has_more", "hasMore", "has_next", "hasNextPage", "more")
_IS_LAST = ("isLast", "isLastPage")
_TOTALS = ("total", "total_count", "totalCount", "total_results", "totalSize")
_SIZES = (
    *("limit", "per_page", "perPage", "page_size", "pageSize", "PageSize", "page[size]"),
    *("maxResults", "max_results", "count", "size", "$top"),
)
_PAGES = ("page", "Page", "page[number]")
_OFFSETS = ("offset", "skip", "$skip", "startAt", "page[offset]")
_AFTER_LAST_ITEM, _BEFORE_FIRST_ITEM = "starting_after", "ending_before"
# Services cut lists to these lengths by default, and cap a larger request at them in silence.
_USUAL_LENGTHS = frozenset({10, 15, 20, 25, 30, 40, 50, 60, 100, 200, 250, 500, 1000})


class NextPage(NamedTuple):
    advice: str
    facts: dict[str, Any]


def next_page(answer: Answer, admission: Admission) -> NextPage | None:
    fields, items = _fields(answer.json), _items(answer.json)
    if _has_flag(fields, has_more=False):
        return None
    parameters = _Parameters(admission)
    for field, usual in _CURSORS.items():
        # Some services leave an empty list out, and still give a cursor.
        if _is_cursor(field, fields.get(field)) and (items is not None or _names_next_page(field)):
            return _by_cursor(field, fields[field], parameters.first_of(usual))
    if items is not None and (found := _sign_of_more(fields, len(items), parameters)):
        reason, sentence = found
        change, parameter, number = _next_position(parameters, len(items))
        advice = f"{sentence} More come from the same read with {change}."
        return NextPage(advice, _facts(reason, None, parameter, number))
    return None


def _sign_of_more(
    fields: dict[str, Any], count: int, parameters: "_Parameters"
) -> tuple[str, str] | None:
    if _has_flag(fields, has_more=True):
        return "has_more", "There are more results."
    has_blank_cursor = any(fields.get(field, True) in (None, "") for field in _CURSORS)
    if has_blank_cursor or count == 0:
        return None
    total = next((n for n in map(_count, map(fields.get, _TOTALS)) if n is not None), None)
    page, size = parameters.number(_PAGES) or 1, parameters.number(_SIZES)
    if total is None or parameters.has_cursor:
        may_go_on = count == size or count in _USUAL_LENGTHS
    elif page == 1:
        has_more = (parameters.number(_OFFSETS) or 0) + count < total
        return ("has_more", f"These are {count} of {total} results.") if has_more else None
    else:
        # Earlier pages held as many as were asked for, or else at least as many as this one.
        may_go_on = page * count < total != (page - 1) * (size or 0) + count
    return ("full_page", f"This page of {count} may not be the last.") if may_go_on else None


class _Parameters:
    """The parameters in the request's query or body, and those that its operation declares."""

    def __init__(self, admission: Admission) -> None:
        body = request_bodies.value_of(admission.request)
        self._given = (body if isinstance(body, dict) else {}) | dict(
            parse_qsl(admission.request.query)
        )
        self._known = {*self._given, *(each.name for each in admission.view.query_parameters)}

    @property
    def has_cursor(self) -> bool:
        cursors = {name for names in _CURSORS.values() for name in names} - {*_PAGES, *_OFFSETS}
        return any(map(self.has, (*cursors, _AFTER_LAST_ITEM, _BEFORE_FIRST_ITEM)))

    def has(self, name: str) -> bool:
        return name in self._given

    def first_of(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name in self._known), None)

    def number(self, names: tuple[str, ...]) -> int | None:
        return _count(self._given.get(self.first_of(names) or ""))


def _by_cursor(field: str, cursor: str | int, parameter: str | None) -> NextPage:
    if len(str(cursor)) > limits.CURSOR_CHARS:
        advice = f"There may be more results. The answer's `{field}` says where they start."
        return NextPage(advice, _facts("cursor"))
    if "?" in str(cursor):
        how, parameter = "with the query parameters of the URL in next_page.cursor", None
    elif str(cursor).startswith(("/", "http://", "https://")):
        how, parameter = "at the path in next_page.cursor", None
    elif parameter:
        how = f"with next_page.cursor as `{parameter}`"
    else:
        such_as = " or ".join(f"`{name}`" for name in _CURSORS[field]) or "`cursor`"
        how = f"with next_page.cursor in the service's parameter for it, such as {such_as}"
    advice = f"There may be more results, from the same read {how}."
    return NextPage(advice, _facts("cursor", cursor, parameter))


def _next_position(parameters: _Parameters, count: int) -> tuple[str, str | None, int | None]:
    """Return how to change the request and, where they are known, the parameter and its number."""
    page, offset = parameters.first_of(_PAGES), parameters.first_of(_OFFSETS)
    if (number := parameters.number(_PAGES)) is not None:
        return f"`{page}` set to {number + 1}", page, number + 1
    if offset:
        number = (parameters.number(_OFFSETS) or 0) + count
        # No items, or more than were asked for, which means that another list was counted.
        if 0 < count <= (parameters.number(_SIZES) or count):
            return f"`{offset}` set to {number}", offset, number
        return f"`{offset}` raised by the number of records read", offset, None
    if page:
        return f"`{page}` set to the next page (2, if they count from 1)", page, None
    if parameters.has(_BEFORE_FIRST_ITEM):
        return f"the first item's id as `{_BEFORE_FIRST_ITEM}`", None, None
    if parameters.first_of((_AFTER_LAST_ITEM,)):
        return f"the last item's id as `{_AFTER_LAST_ITEM}`", None, None
    return "the service's paging parameter, such as `page`, `offset` or a cursor", None, None


def _facts(
    reason: str,
    cursor: str | int | None = None,
    parameter: str | None = None,
    number: int | None = None,
) -> dict[str, Any]:
    return {"reason": reason, "cursor": cursor, "parameter": parameter, "number": number}


def _wrappers(data: Any) -> list[dict[str, Any]]:
    """Return the answer and its wrapper objects, innermost first. One with an `id` is a record."""
    holders, level = [], [data]
    for _ in range(_LEVELS):
        level = [each for each in level if isinstance(each, dict) and "id" not in each]
        holders += level
        level = [value for each in level for value in each.values()]
    return holders[::-1]


def _fields(data: Any) -> dict[str, Any]:
    return {name: value for wrapper in _wrappers(data) for name, value in wrapper.items()}


def _items(data: Any) -> list[Any] | None:
    if isinstance(data, list):
        return data
    values = (value for wrapper in _wrappers(data) for value in wrapper.values())
    return max((value for value in values if isinstance(value, list)), key=len, default=None)


def _has_flag(fields: dict[str, Any], *, has_more: bool) -> bool:
    return any(fields.get(name) is has_more for name in _HAS_MORE) or any(
        fields.get(name) is (not has_more) for name in _IS_LAST
    )


def _is_cursor(field: str, value: Any) -> bool:
    # An `offset` that is a number says where this page began.
    return bool(value) and (
        isinstance(value, str) or (_names_next_page(field) and type(value) is int)
    )


def _names_next_page(field: str) -> bool:
    """Whether the field's name can only mean the next page."""
    return "next" in field.lower() and field != "next"


def _count(value: Any) -> int | None:
    text = str(value)
    return int(text) if len(text) < 16 and text.isdecimal() else None
