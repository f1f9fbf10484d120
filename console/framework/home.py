"""The inbox is made of sections. Any app may add one from its `admin` module."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from connected_services.callers.caller import Caller
from console.sign_in.person import person_of
from foundation.hooks import Hook

# Returns the template's context, or None to leave the section out for this person.
ContextFor = Callable[[Caller], dict[str, Any] | None]


# Each returns a section's position and its HTML, which is None if the section is left out.
sections: Hook[[HttpRequest], tuple[int, str | None]] = Hook()


def section(template: str, *, position: int) -> Callable[[ContextFor], ContextFor]:
    """Register a section. Positions below 100 are for what needs the person to act."""

    def register(context_for: ContextFor) -> ContextFor:
        @sections.register
        def render(request: HttpRequest) -> tuple[int, str | None]:
            if (context := context_for(person_of(request))) is None:
                return position, None
            return position, render_to_string(template, context, request)

        return context_for

    return register


def sections_for(request: HttpRequest) -> list[str]:
    return [
        html for _, html in sorted(sections.run(request), key=itemgetter(0)) if html is not None
    ]
