"""One task from its prompt to its verdict, with a person who decides on approvals at once."""

import json
from contextlib import suppress

from benchmarks.tasks import loop
from benchmarks.tasks.judge import Task, Verdict, judge
from benchmarks.tasks.world import World
from tests.support.client import OPEN_STATUSES, Api


def attempt(
    task: Task, world: World, server: loop.Server, person: Api, model: loop.Model
) -> tuple[loop.Run, Verdict]:
    def decide(result: str) -> None:
        for receipt in _receipts(result):
            if receipt.get("status") == "approval_required":
                person.decide(receipt, task.is_approved)
            person.until(receipt)

    before = world.records()
    run = loop.run(task.prompt, server, model, decide)
    return run, judge(task, before, world.records(), run.answer)


def _receipts(result: str) -> list[loop.Json]:
    """Find those of calls that have not ended, at any depth, since a batch holds several."""
    found = []

    def note(document: loop.Json) -> loop.Json:
        if "call_id" in document and document.get("status") in OPEN_STATUSES:
            found.append(document)
        return document

    with suppress(ValueError):
        json.loads(result, object_hook=note)
    return found
