"""Showing a package a page at a time, so that a long skill cannot flood a model's context."""

from bisect import bisect_right
from typing import Any

from agent_tools import limits
from agent_tools.skills.errors import SkillError
from agent_tools.skills.packages import Package
from foundation.text import compact_json

INDEX = "/"


def show(package: Package, resource: str, offset: int, *, main_field: str) -> dict[str, Any]:
    """Return one page of the main document or of a resource.

    The main document's first page also lists the resources.
    """
    text = _text_of(package, resource)
    if offset > len(text):
        message = f"`offset` is past the end of the text, which has {len(text)} characters."
        raise SkillError(
            "skill_offset_out_of_range", message, "Use the next_offset you were given."
        )
    page = page_of(text, offset)
    end = offset + len(page)
    shown = {
        **({"resource": resource, "content": page} if resource else {main_field: page}),
        "offset": offset,
        "next_offset": end if end < len(text) else None,
        "total_chars": len(text),
    }
    return shown if resource or offset else shown | _listing(package)


def page_of(text: str, offset: int) -> str:
    """Return the text from `offset` that fits one page as JSON, ending at a line if it can."""
    rest = text[offset : offset + limits.SKILL_PAGE_BYTES]
    page = rest[: _fitting_length(rest, limits.SKILL_PAGE_BYTES)]
    lines = page[: page.rfind("\n") + 1]
    is_last = offset + len(page) == len(text)
    return page if is_last or len(lines) < len(page) / 2 else lines


def _text_of(package: Package, resource: str) -> str:
    if resource == INDEX:
        return "".join(f"{file.path}\t{file.size}\n" for file in package.resources)
    if file := package.find(resource) if resource else package.main:
        return file.text()
    raise SkillError(
        "skill_resource_not_found",
        "The skill has no such resource.",
        f'Take a path from `resources`. The resource "{INDEX}" lists them all.',
    )


def _listing(package: Package) -> dict[str, Any]:
    files = [{"path": file.path, "bytes": file.size} for file in package.resources]
    count = _fitting_length(files, limits.SKILL_LISTING_BYTES)
    return {"resources": files[:count], "unlisted_resources": len(files) - count}


def _fitting_length(items: str | list[Any], max_bytes: int) -> int:
    lengths = range(1, len(items) + 1)
    return bisect_right(lengths, max_bytes, key=lambda length: len(compact_json(items[:length])))
