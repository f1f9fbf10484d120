"""The questions on a run's page, and the form that answers one."""

from dataclasses import dataclass

from django import forms
from django.http import QueryDict

from connected_services.callers.caller import Caller
from console.framework import refusals
from workflows import limits
from workflows.admin import run_steps
from workflows.admin.run_steps import Value
from workflows.models import Question, Run
from workflows.models.runs import Pause
from workflows.runs.waits import answering, questions


@dataclass(frozen=True)
class Card:
    question: Question
    prompt: Value | None
    # The step's input: what is being approved, or asked about.
    about: Value | None


class AnswerForm(forms.Form):
    question = forms.UUIDField()
    approved = forms.NullBooleanField()
    text = forms.CharField(required=False, strip=False)


def cards(run: Run) -> list[Card]:
    return [
        Card(q, run_steps.value_of(run, q.prompt_ref), run_steps.value_of(run, q.step.input_ref))
        for q in questions.open_at(run.steps.all())[: limits.SHOWN_WAITS]
    ]


def answer(posted: QueryDict, person: Caller, run: Run) -> None:
    form = AnswerForm(posted)
    refusals.require_valid(form)
    given = form.cleaned_data
    text, waiting = given["text"].replace("\r\n", "\n"), questions.open_at(run.steps.all())
    if signal := waiting.filter(pk=given["question"], kind=Pause.SIGNAL).first():
        answering.signal(person, run, signal.name, text, signal.step.label)
    else:
        asks_for_input = waiting.filter(pk=given["question"], kind=Pause.HUMAN_INPUT).exists()
        text = "" if asks_for_input and given["approved"] is False else text
        answering.answer(
            person, run, answering.Reply("", given["question"], given["approved"], text)
        )
