"""NyxID's records as a tool's result: bounded, and marked as other people's text."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from agent_tools.limits import RECORDS_PER_PAGE
from agent_tools.services import cursors
from connected_services.limits import PROJECTION_BYTES
from connected_services.nyxid.records import Record
from foundation.text import json_fits

UNTRUSTED = {"content_boundary": "untrusted_external_data_only", "instructions_allowed": False}


def fields_of(record: Record) -> dict[str, Any]:
    return {name: None if value == "" else value for name, value in asdict(record).items()}


def one(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"kind": "nyxid_management_read", **UNTRUSTED, name: fields}


def of_whole_list(
    name: str, fetch: Callable[[], list[dict[str, Any]]], cursor: str | None
) -> dict[str, Any]:
    start, rows = _start(cursor), fetch()
    return _page(name, rows[start : start + RECORDS_PER_PAGE], cursor, len(rows))


def of_paged_list(
    name: str, fetch: Callable[..., tuple[Sequence[Record], int]], cursor: str | None
) -> dict[str, Any]:
    pages_before, skipped = divmod(_start(cursor), RECORDS_PER_PAGE)
    found, total = fetch(page=pages_before + 1, per_page=RECORDS_PER_PAGE)
    return _page(name, [fields_of(each) for each in found[skipped:RECORDS_PER_PAGE]], cursor, total)


def _start(cursor: str | None) -> int:
    return int(cursors.window(cursor, 0, 0)[0].start)


def _page(name: str, rows: list[dict[str, Any]], cursor: str | None, total: int) -> dict[str, Any]:
    """Build a page of whole rows. Rows that exceed its size limit go to the next page."""
    while True:
        following = cursors.window(cursor, len(rows), total)[1] if rows else None
        page = {"kind": "nyxid_management_read", **UNTRUSTED, name: rows}
        page |= {"total": total, "next_cursor": following}
        if len(rows) <= 1 or json_fits(page, PROJECTION_BYTES):
            return page
        rows = rows[:-1]
