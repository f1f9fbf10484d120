"""Keeps a stored revision's meaning when the language gives a meaning to text that had none."""

from dataclasses import replace

from workflows.language.model import CHILD_PREFIX, FIRST_VERSION, Step, Workflow

_UNREAD_AT_FIRST = ("choices", "schema")


def as_version(workflow: Workflow, version: int) -> Workflow:
    """Return the workflow as that version of the language read it.

    In the first, `state.x` was an ordinary variable, there was no `run.*`, a child saw only its
    own names, and no step read `choices` or `schema`.
    """
    if version != FIRST_VERSION:
        return workflow
    return replace(workflow, version=version, steps=tuple(map(_without_unread, workflow.steps)))


def _without_unread(step: Step) -> Step:
    parameters = {
        name: text
        for name, text in step.parameters.items()
        if name.removeprefix(CHILD_PREFIX) not in _UNREAD_AT_FIRST
    }
    return replace(step, parameters=parameters)
