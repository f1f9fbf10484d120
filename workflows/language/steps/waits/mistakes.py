"""Waiting steps that run, but probably not as their author meant."""

from collections.abc import Iterator

from workflows.language.limits import MAX_TIMEOUT_MS
from workflows.language.model import DEFAULT_BRANCH, Step
from workflows.language.parameters import first, integer
from workflows.language.places import Place
from workflows.language.primitives import is_static
from workflows.language.problems import one_of, quoted
from workflows.language.steps.waits import limits
from workflows.language.steps.waits.starters import APPROVING, DURATIONS, TIMEOUTS, fails

Mistake = tuple[Place, str, str]

_FAIL_OR_GO_ON = ("fail", "skip", "continue", "branch")
# For each parameter that makes a choice: the type that reads it, its words, and what others mean.
_CHOICES = {
    "on_reject": ("human_approval", _FAIL_OR_GO_ON, "the run goes on after a no"),
    "on_timeout": ("human_input", _FAIL_OR_GO_ON, "the run goes on without an answer"),
    "timeout_default_decision": (
        "human_approval",
        (*APPROVING, "reject", "rejected"),
        "silence counts as a no",
    ),
}


def mistakes(step: Step) -> Iterator[Mistake]:
    """Where the step is probably not what its author meant, why, and a fix."""
    if step.type == "delay":
        yield from _times(step, DURATIONS, limits.LONGEST_DELAY)
    elif step.type in ("human_approval", "human_input", "wait_signal"):
        yield from _times(step, TIMEOUTS, limits.LONGEST_WAIT)
        yield from _choices(step)
        if step.timeout_ms == MAX_TIMEOUT_MS:
            message = f"A step's own timeout_ms is at most {MAX_TIMEOUT_MS}."
            yield step.place("timeout_ms"), message, "Use timeout_seconds to wait for longer."
    if step.type == "human_approval" and not step.is_child:
        yield from _rejection(step)


def _times(step: Step, units: dict[str, int], longest: int) -> Iterator[Mistake]:
    for name, unit in units.items():
        written, place = first(step.parameters, name), step.place(f"parameters.{name}")
        if not written or not is_static(written):
            continue
        if (number := integer(written)) is None:
            fix = f"Write a whole number of {'milliseconds' if unit == 1 else 'seconds'}."
            yield place, f"The {name} {quoted(written)} is ignored.", fix
        elif number * unit > longest:
            yield place, f"The step waits for less: {name} is at most {longest // unit}.", ""


def _choices(step: Step) -> Iterator[Mistake]:
    for name, (step_type, known, otherwise) in _CHOICES.items():
        written, place = first(step.parameters, name).lower(), step.place(f"parameters.{name}")
        if written and step.type != step_type:
            yield place, f"Only a {step_type} step reads {name}.", "Use on_error here."
        elif written and is_static(written) and written not in known:
            message = f"The {name} {quoted(written)} is unknown, so {otherwise}."
            yield place, message, one_of(written, known)


def _rejection(step: Step) -> Iterator[Mistake]:
    if fails(step.parameters, "on_reject") and step.on_error.strategy != "skip":
        if "false" in step.branches:
            message = "A no fails the step, so the branch 'false' is never taken."
            yield step.place("branches.false"), message, "Add on_reject: skip."
    elif not step.branches.keys() & {"true", "false", DEFAULT_BRANCH}:
        message = "After a no, the run goes on to the same step as after a yes."
        yield step.place("parameters.on_reject"), message, "Add a branch 'false'."
