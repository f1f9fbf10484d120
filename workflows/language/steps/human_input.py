"""The `human_input` step waits for text from the run's invoker, and stores it in a variable."""

from dataclasses import dataclass

from workflows.language import limits
from workflows.language.actions import Ask, Done, Failed
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, name_in
from workflows.language.step_type import StepType, dry_run
from workflows.language.steps.waiting import (
    OUTCOMES,
    QUESTION_PARAMETERS,
    TIMEOUTS,
    check_timeout,
    durations,
    fails,
    only_for,
    timeout_of,
)


@dataclass(frozen=True)
class AskInput(Ask):
    variable: str
    fails_without_answer: bool

    def answered(self, text: str) -> Done:
        return Done(text, assigns=self.variable)

    def declined(self, text: str) -> Done | Failed:
        return self._without_input("Human input declined")

    def unanswered(self) -> Done | Failed:
        return self._without_input("Human input timed out")

    def _without_input(self, error: str) -> Done | Failed:
        return Failed(error, self.input) if self.fails_without_answer else Done(self.input)


def start(step: Step, parameters: Parameters, input: str) -> AskInput:
    return AskInput(
        input,
        timeout_of(step, durations(parameters, TIMEOUTS), limits.DEFAULT_INPUT_WAIT),
        first(parameters, "prompt", "message") or "Please provide input:",
        variable=name_in(parameters, "variable") or TYPE.default_variable,
        fails_without_answer=fails(parameters, "on_timeout"),
    )


TYPE = StepType(
    "human_input",
    parameters=(*QUESTION_PARAMETERS, "variable"),
    default_variable="user_input",
    choices={"on_timeout": OUTCOMES},
    start=start,
    action=AskInput,
    checks=(
        dry_run(start),
        check_timeout,
        only_for("human_approval", "on_reject", "timeout_default_decision"),
    ),
)
