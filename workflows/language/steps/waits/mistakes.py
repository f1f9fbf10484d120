"""Waiting steps that would not do as their author meant."""

from collections.abc import Iterator

from workflows.language.limits import MAX_TIMEOUT_MS
from workflows.language.model import DEFAULT_BRANCH, Step
from workflows.language.parameters import first, integer
from workflows.language.places import Finding

_READER_OF = {
    "on_reject": "human_approval",
    "on_timeout": "human_input",
    "timeout_default_decision": "human_approval",
}


def mistakes(step: Step) -> Iterator[Finding]:
    if step.type not in ("human_approval", "human_input", "wait_signal"):
        return
    place = step.place("timeout_ms")
    if (integer(place.source.strip("'\"")) or 0) > MAX_TIMEOUT_MS:
        message = f"A step's own timeout_ms is at most {MAX_TIMEOUT_MS}."
        yield Finding(place, message, "Use timeout_seconds to wait for longer.")
    for name, reader in _READER_OF.items():
        if first(step.parameters, name) and step.type != reader:
            place, message = step.place(f"parameters.{name}"), f"Only a {reader} step reads {name}."
            yield Finding(place, message, "Use on_error here.", is_fault=False)
    if step.type == "human_approval" and not step.is_child:
        yield from _rejection(step)


def _rejection(step: Step) -> Iterator[Finding]:
    fails = first(step.parameters, "on_reject").lower() in ("", "fail")
    if fails and step.on_error.strategy != "skip":
        if "false" in step.branches:
            message = "A no fails the step, so the branch 'false' is never taken."
            yield Finding(step.place("branches.false"), message, "Add on_reject: skip.", False)
    elif not step.branches.keys() & {"true", "false", DEFAULT_BRANCH}:
        message = "After a no, the run goes on to the same step as after a yes."
        yield Finding(step.place("parameters.on_reject"), message, "Add a branch 'false'.", False)
