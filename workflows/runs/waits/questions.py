"""The questions that still wait, and how the API shows a run's questions and events."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from workflows.models import Question, Run, RunEvent, StepRun, values
from workflows.models.runs import Pause

FOR_PEOPLE = (Pause.HUMAN_APPROVAL, Pause.HUMAN_INPUT)


def open_at(steps: QuerySet[StepRun]) -> QuerySet[Question]:
    return Question.objects.filter(
        step__in=steps.exclude(pause=""),
        tries=F("step__tries"),
        outcome="",
        expires_at__gt=timezone.now(),
    ).select_related("step")


def open_for_people(run: Run) -> QuerySet[Question]:
    return open_at(run.steps.all()).filter(kind__in=FOR_PEOPLE)


def documents(run: Run, steps: QuerySet[StepRun]) -> dict[int, dict[str, Any]]:
    """Return the open questions as JSON, by the primary key of their step."""
    found = list(open_at(steps))
    prompts = values.load_all(run, (question.prompt_ref for question in found))
    return {q.step_id: _document(q, prompts.get(q.prompt_ref, "")) for q in found}


def event_documents(run: Run, events: Iterable[RunEvent]) -> list[dict[str, Any]]:
    events = list(events)
    texts = values.load_all(run, (ref for e in events for ref in (e.name_ref, e.payload_ref)))
    return [
        {
            "stepId": event.step.label,
            "kind": event.step.step_type,
            "name": texts.get(event.name_ref),
            "payload": texts.get(event.payload_ref),
            "atUtc": event.created_at.isoformat(),
        }
        for event in events
    ]


def _document(question: Question, prompt: str) -> dict[str, Any]:
    is_signal = question.kind == Pause.SIGNAL
    return {
        "questionId": str(question.pk),
        "suspensionType": question.step.step_type,
        "prompt": prompt,
        "signalName" if is_signal else "variableName": question.name or None,
        "timeoutSeconds": round((question.expires_at - question.created_at).total_seconds()),
        "expiresAtUtc": question.expires_at.isoformat(),
    }
