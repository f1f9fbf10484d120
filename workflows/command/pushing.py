"""`diff` and `push`."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workflows.command import checking, files, output
from workflows.command.files import Source
from workflows.command.gateway import Gateway, NoAnswer, Refused
from workflows.command.output import Remark
from workflows.language.problems import quoted
from workflows.language.text import is_name

_UNSEEN = (
    "The workflow has an edit, or another caller's push, that this file has not seen. "
    "See it with diff. Then pull it, or overrule it with push --force."
)


def diff(gateway: Gateway, paths: Sequence[Path]) -> int:
    sources, remarks = files.read_all(paths)
    differs = False
    for source, answer in _compared(gateway, sources, remarks):
        if not answer["file"]["isSame"]:
            differs = True
            _print_difference(source, answer["workflow"], answer["file"])
            if not answer["file"]["hasSeenEdits"]:
                output.tell(f"{source.path}: This includes an edit that the file has not seen.")
    if output.report(remarks):
        return output.TROUBLE
    return output.NOT_OK if differs else output.OK


def push(gateway: Gateway, paths: Sequence[Path], team: str | None, force: bool) -> int:
    sources, remarks = files.read_all(paths)
    in_scope = [each["name"] for each in gateway.workflows]
    remarks += checking.problems_in(sources, in_scope, "Give its file too.")
    is_valid = not any(remark.is_error for remark in remarks)
    compared = _compared(gateway, sources, remarks) if is_valid else []
    for source, answer in compared:
        if not (force or answer["file"]["isSame"] or answer["file"]["hasSeenEdits"]):
            remarks.append(Remark(source.path, 1, 1, _UNSEEN))
    if output.report(remarks):
        output.tell("Nothing was pushed.")
        return output.NOT_OK
    status = output.OK
    for source, answer in compared:
        seen = answer["workflow"]["version"] if force and answer["workflow"] else None
        body = source.body() | {"teamId": team, "baseVersion": seen}
        try:
            _print_pushed(source, gateway.ask("POST", f"{gateway.scope}/workflows:push", body))
        except NoAnswer as error:
            raise NoAnswer(f"{error} {source.path} may have been saved. Push again.") from error
        except Refused as refusal:
            output.report(_remarks(source, refusal))
            status = output.NOT_OK
    return status


def _compared(
    gateway: Gateway, sources: list[Source], remarks: list[Remark]
) -> list[tuple[Source, dict[str, Any]]]:
    """Compare each file with its workflow. One that cannot be compared adds to `remarks`."""
    found = []
    for source in sources:
        if not is_name(source.name):
            remarks.append(Remark(source.path, 1, 1, "Its name cannot be read. Run check on it."))
            continue
        try:
            answer = gateway.compare(source.name, source.body())
        except Refused as refusal:
            if not refusal.is_about_the_request:
                raise
            remarks += _remarks(source, refusal)
            continue
        remarks += map(source.remark, answer["problems"])
        if answer["file"]:
            found.append((source, answer))
    return found


def _remarks(source: Source, refusal: Refused) -> list[Remark]:
    message = _UNSEEN if refusal.code == "WORKFLOW_DRAFT_CONFLICT" else str(refusal)
    located = [source.remark(problem) for problem in refusal.details.get("problems", ())]
    return located or [Remark(source.path, 1, 1, message)]


def _print_difference(source: Source, theirs: dict[str, Any] | None, mine: dict[str, Any]) -> None:
    old, new = ({"": e["yaml"], **e["inlineWorkflowYamls"]} if e else {} for e in (theirs, mine))
    for key in sorted({*old, *new}):
        label = f"gateway: {key or source.name}, version {theirs and theirs['version']}"
        labels = label if key in old else "/dev/null", str(source.paths.get(key, "/dev/null"))
        lines = (_lines(texts.get(key, "")) for texts in (old, new))
        for line in difflib.unified_diff(next(lines), next(lines), *labels):
            output.say(line.removesuffix("\n"))
            if not line.endswith("\n"):
                output.say("\\ No newline at end of file")


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def _print_pushed(source: Source, pushed: dict[str, Any]) -> None:
    bound, status = pushed["boundVersion"], pushed["status"]
    output.say(
        f"{source.path}: {pushed['result']} {quoted(source.name)}, version {pushed['version']}."
    )
    if status == "bound":
        output.say("  It is bound.")
        return
    for blocker in pushed["blockers"]:
        if blocker["code"] != "WORKFLOW_BIND_REQUIRED":
            output.say(f"  {blocker['message']} {blocker['fix'] or ''}".rstrip())
    if declined := pushed["bindingDeclined"]:
        output.say(f"  A binder declined version {declined['version']}: {declined['reason']}")
    if bound and status in ("waiting_for_binder", "declined", "changed_since_binding"):
        output.say(f"  Version {bound} stays bound, and its schedules and triggers run on.")
    elif bound:
        output.say(f"  No run starts until it is bound again ({status}).")
    asked = "It waits for a binder" if pushed["bindingRequested"] else "A binder can bind it"
    output.say(f"  {asked}: {pushed['bindUrl']}")
