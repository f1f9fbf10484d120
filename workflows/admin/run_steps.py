"""A run's steps as its page shows them: a page of rows at a time, and data only on request."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import QueryDict

from console.framework.readable import exact_json
from console.framework.wording import State
from foundation.text import parse_json
from workflows import limits
from workflows.admin import graph, wording
from workflows.definitions import definition_of
from workflows.models import Run, StepRun, values


@dataclass(frozen=True)
class Tally:
    status: str
    state: State
    count: int


@dataclass(frozen=True)
class Row:
    step: StepRun
    # Of the steps inside it.
    tallies: list[Tally]

    @property
    def state(self) -> State:
        return _state(self.step.pause or self.step.status, self.tallies)

    @property
    def took(self) -> str:
        return wording.duration(self.step.started_at, self.step.ended_at)


@dataclass(frozen=True)
class Value:
    start: str
    chars: int
    is_cut: bool


def listing(run: Run, parent: StepRun | None, query: QueryDict) -> dict[str, Any]:
    """Return the context for parts/steps.html. The query may give a `page` and a `status`."""
    steps, status = run.steps.filter(parent=parent), query.get("status", "")
    if status in wording.STEP_STATES:
        steps = steps.filter(Q(pause=status) | Q(pause="", status=status))
    else:
        status = ""
    page = Paginator(steps, limits.SHOWN_STEPS).get_page(query.get("page"))
    tallies = tallies_of(run.steps.filter(parent__in=[step.pk for step in page]))
    return {"page": page, "status": status, "rows": [Row(s, tallies[s.pk]) for s in page]}


def tallies_of(steps: QuerySet[StepRun]) -> dict[int, list[Tally]]:
    """Count the steps by parent and status."""
    tallies = defaultdict(list)
    counted = steps.values_list("parent", "pause", "status").annotate(Count("pk"))
    for parent, pause, status, count in counted.order_by("status", "pause"):
        tallies[parent].append(Tally(pause or status, wording.STEP_STATES[pause or status], count))
    return tallies


def graph_of(run: Run, caller: StepRun | None) -> graph.Graph | None:
    """Draw the root workflow, or the one that `caller` called, with each step's latest state."""
    steps = run.steps.filter(parent=caller, nesting=0)
    visits = list(steps.values_list("pk", "workflow_name", "step_id", "pause", "status"))
    if not visits:
        return None
    tallies = tallies_of(run.steps.filter(parent__in=steps).exclude(pause=""))
    marks = {
        step_id: graph.Mark(
            f"?page={position // limits.SHOWN_STEPS + 1}#step-{pk}",
            _state(pause or status, tallies[pk]),
        )
        for position, (pk, _, step_id, pause, status) in enumerate(visits)
    }
    return graph.draw(definition_of(run.binding.revision).by_name[visits[0][1]], marks)


def value_of(run: Run, ref: str) -> Value | None:
    """Return a value for display, or None if it has expired."""
    text = values.load(run, ref)
    return None if text is None else shown(text)


def shown(text: str) -> Value:
    if len(text) > limits.SHOWN_VALUE_CHARS:
        return Value(text[: limits.SHOWN_VALUE_CHARS], len(text), is_cut=True)
    return Value(_indented(text), len(text), is_cut=False)


def _indented(text: str) -> str:
    with suppress(ValueError, RecursionError):
        indented = exact_json(parse_json(text))
        # Parsing can drop a repeated key. Then the text is shown as it is.
        if "".join(indented.split()) == "".join(text.split()):
            return indented
    return text


def _state(status: str, inside: list[Tally]) -> State:
    """Return the state to show for a step. If one of its children is paused, so is the step."""
    paused = (each.state for each in inside if each.status in wording.PAUSES)
    return next(paused, wording.STEP_STATES[status])
