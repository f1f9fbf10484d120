"""Noticing that an answer may be one page of several, and saying how to ask for the next.

The advice is in our words and uses only names from this file. A provider's cursor goes beside it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from connected_services import limits, request_bodies
from connected_services.nyxid.transport import Answer
from connected_services.proto.contracts_pb2 import Admission

_ENVELOPES = (
    *("data", "meta", "_meta", "metadata", "response_metadata"),
    *("paging", "pagination", "links", "_links"),
)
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
    "after": ("after",),
    "offset": ("offset",),
    **dict.fromkeys(("next", "next_page_uri", "next_page_url", "nextLink", "@odata.nextLink"), ()),
}
_HAS_MORE = ("has_more", "hasMore", "has_next", "more")
_IS_LAST = ("isLast", "isLastPage")
_TOTALS = ("total", "total_count", "totalCount", "total_results")
_SIZES = (
    *("limit", "per_page", "perPage", "page_size", "pageSize", "PageSize", "page[size]"),
    *("maxResults", "max_results", "count", "size", "$top"),
)
_PAGES = ("page", "Page", "page[number]")
_OFFSETS = ("offset", "skip", "$skip", "startAt", "page[offset]")
_AFTER_LAST_ITEM = "starting_after"
# Services cut lists to these lengths by default, and cap a larger request at them in silence.
_USUAL_LENGTHS = frozenset({10, 15, 20, 25, 30, 40, 50, 60, 100, 200, 250, 500, 1000})


class NextPage(NamedTuple):
    advice: str
    facts: dict[str, Any]


def next_page(answer: Answer, admission: Admission) -> NextPage | None:
    fields, items = _fields(answer.json), _items(answer.json)
    if items is None or _says(fields, has_more=False):
        return None
    parameters, count = _Parameters(admission), len(items)
    for field, usual in _CURSORS.items():
        if _is_cursor(field, fields.get(field)):
            return _by_cursor(field, fields[field], parameters.first_of(usual))
    if found := _sign_of_more(answer, fields, count, parameters):
        reason, sentence = found
        return NextPage(f"{sentence} {_how(parameters, count)}", {"reason": reason, "cursor": None})
    return None


def _sign_of_more(
    answer: Answer, fields: dict[str, Any], count: int, parameters: "_Parameters"
) -> tuple[str, str] | None:
    if _says(fields, has_more=True) or "next" in _relations(answer):
        return "has_more", "There are more results."
    has_blank_cursor = any(fields.get(field, True) in (None, "") for field in _CURSORS)
    if has_blank_cursor or count == 0:
        return None
    if (total := _total(answer, fields)) is not None:
        if parameters.skipped(count) + count >= total:
            return None
        if parameters.is_first_page:
            return "has_more", f"These are {count} of {total} results."
    if count == parameters.number(_SIZES) or count in _USUAL_LENGTHS:
        return "full_page", f"This page of {count} may not be the last."
    return None


class _Parameters:
    """Those that the request gave, in its query or its body, and those that it could have."""

    def __init__(self, admission: Admission) -> None:
        body = request_bodies.value_of(admission.request)
        self._given = (body if isinstance(body, dict) else {}) | dict(
            parse_qsl(admission.request.query)
        )
        self._known = {*self._given, *(each.name for each in admission.view.query_parameters)}

    @property
    def is_first_page(self) -> bool:
        cursors = {name for names in _CURSORS.values() for name in names} | {_AFTER_LAST_ITEM}
        return not self._given.keys() & {*cursors, *_PAGES, *_OFFSETS}

    def first_of(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name in self._known), None)

    def number(self, names: tuple[str, ...]) -> int | None:
        return _count(self._given.get(self.first_of(names) or ""))

    def skipped(self, count: int) -> int:
        """The fewest items that earlier pages can have held."""
        return self.number(_OFFSETS) or max((self.number(_PAGES) or 1) - 1, 0) * count


def _by_cursor(field: str, cursor: str | int, parameter: str | None) -> NextPage:
    if len(str(cursor)) > limits.CURSOR_CHARS:
        advice = f"There may be more results. The answer's `{field}` says where they start."
        return NextPage(advice, {"reason": "cursor", "cursor": None})
    if "?" in str(cursor):
        how = "with the query parameters of the URL in next_page.cursor"
    elif parameter:
        how = f"with next_page.cursor as `{parameter}`"
    else:
        such_as = " or ".join(f"`{name}`" for name in _CURSORS[field]) or "`cursor`"
        how = f"with next_page.cursor in the service's parameter for it, such as {such_as}"
    advice = f"There may be more results. Repeat the read {how}."
    return NextPage(advice, {"reason": "cursor", "cursor": cursor})


def _how(parameters: _Parameters, count: int) -> str:
    page, offset = parameters.first_of(_PAGES), parameters.first_of(_OFFSETS)
    if (number := parameters.number(_PAGES)) is not None:
        change = f"`{page}` set to {number + 1}"
    elif offset:
        change = f"`{offset}` set to {(parameters.number(_OFFSETS) or 0) + count}"
    elif page:
        change = f"`{page}` set to the next page (2, if they count from 1)"
    elif parameters.first_of((_AFTER_LAST_ITEM,)):
        change = f"the last item's id as `{_AFTER_LAST_ITEM}`"
    else:
        change = "the service's paging parameter, such as `page`, `offset` or a cursor"
    return f"For more, repeat the read with {change}."


def _holders(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict):
        yield from (data[name] for name in _ENVELOPES if isinstance(data.get(name), dict))
        yield data


def _fields(data: Any) -> dict[str, Any]:
    return {name: value for holder in _holders(data) for name, value in holder.items()}


def _items(data: Any) -> list[Any] | None:
    """The longest list, unless the answer is one record, whose lists are its own fields."""
    if isinstance(data, list):
        return data
    if isinstance(data, dict) and "id" in data:
        return None
    values = (value for holder in _holders(data) for value in holder.values())
    return max((value for value in values if isinstance(value, list)), key=len, default=None)


def _says(fields: dict[str, Any], *, has_more: bool) -> bool:
    return any(fields.get(name) is has_more for name in _HAS_MORE) or any(
        fields.get(name) is (not has_more) for name in _IS_LAST
    )


def _is_cursor(field: str, value: Any) -> bool:
    # An `offset` that is a number says where this page began.
    return bool(value) and (isinstance(value, str) or (field == "next_page" and type(value) is int))


def _relations(answer: Answer) -> list[str]:
    links = answer.headers.get("link", "").replace('"', "").replace(",", ";").split(";")
    return [link.strip().removeprefix("rel=") for link in links]


def _total(answer: Answer, fields: dict[str, Any]) -> int | None:
    stated = (answer.headers.get("x-total-count"), *map(fields.get, _TOTALS))
    return next((total for total in map(_count, stated) if total is not None), None)


def _count(value: Any) -> int | None:
    text = str(value)
    return int(text) if len(text) < 16 and text.isdecimal() else None
