"""The inbox is made of sections. Any app may add one from its `admin` module."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from connected_services.callers.caller import Caller
from console.sign_in.person import person_of

# Gives the template's context, or None to leave the section out for this person.
ContextFor = Callable[[Caller], dict[str, Any] | None]


@dataclass(frozen=True)
class Section:
    position: int
    template: str
    context_for: ContextFor


_sections: list[Section] = []


def section(template: str, *, position: int) -> Callable[[ContextFor], ContextFor]:
    """What waits for the person goes below position 100, and what only informs goes above."""

    def register(context_for: ContextFor) -> ContextFor:
        _sections.append(Section(position, template, context_for))
        return context_for

    return register


def sections_for(request: HttpRequest) -> list[str]:
    return [
        render_to_string(each.template, context, request)
        for each in sorted(_sections, key=attrgetter("position"))
        if (context := each.context_for(person_of(request))) is not None
    ]
