"""What an author has beside Studio's editor. A higher app may add one from its `admin` module."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from connected_services.callers.caller import Caller
from console.sign_in.person import person_of
from workflows.models import Workflow

ContextFor = Callable[[Caller, Workflow], dict[str, Any]]
_panels: list[tuple[str, ContextFor]] = []


def panel(template: str) -> Callable[[ContextFor], ContextFor]:
    def register(context_for: ContextFor) -> ContextFor:
        _panels.append((template, context_for))
        return context_for

    return register


def panels_for(request: HttpRequest, workflow: Workflow) -> list[str]:
    return [
        render_to_string(template, context_for(person_of(request), workflow), request)
        for template, context_for in _panels
    ]
