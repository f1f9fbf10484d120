"""The `human_approval` step waits for the run's invoker to approve or reject its input."""

from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language import limits
from workflows.language.actions import Ask, Done, Failed
from workflows.language.model import DEFAULT_BRANCH, Step, Workflow
from workflows.language.parameters import Parameters, choice, first
from workflows.language.places import Finding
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

APPROVING = ("approve", "approved")
DECISIONS = ("reject", "rejected", *APPROVING)


@dataclass(frozen=True)
class AskApproval(Ask):
    rejection_fails: bool
    approves_on_timeout: bool

    def answered(self, text: str) -> Done:
        return Done(text.strip() or self.input, branch_key="true")

    def declined(self, text: str) -> Done | Failed:
        feedback = f"[Previous content]\n{self.input}\n\n[User feedback]\n{text.strip()}"
        return self._rejected("Human approval rejected", feedback if text.strip() else self.input)

    def unanswered(self) -> Done | Failed:
        if self.approves_on_timeout:
            return self.answered("")
        return self._rejected("Human approval timed out", self.input)

    def _rejected(self, error: str, output: str) -> Done | Failed:
        if self.rejection_fails:
            return Failed(error, output, branch_key="false")
        return Done(output, branch_key="false")


def start(step: Step, parameters: Parameters, input: str) -> AskApproval:
    return AskApproval(
        input,
        timeout_of(step, durations(parameters, TIMEOUTS), limits.DEFAULT_APPROVAL_WAIT),
        first(parameters, "prompt", "message") or "Approve this step?",
        rejection_fails=fails(parameters, "on_reject"),
        approves_on_timeout=choice(parameters, "timeout_default_decision", DECISIONS) in APPROVING,
    )


def _check_rejection(workflow: Workflow, step: Step) -> Iterator[Finding]:
    if step.is_child:
        return
    rejection_fails = first(step.parameters, "on_reject").lower() in ("", "fail")
    if rejection_fails and step.on_error.strategy != "skip":
        if "false" in step.branches:
            message = "A no fails the step, so the branch 'false' is never taken."
            yield Finding(step.place("branches.false"), message, "Add on_reject: skip.", False)
    elif not step.branches.keys() & {"true", "false", DEFAULT_BRANCH}:
        message = "After a no, the run goes on to the same step as after a yes."
        yield Finding(step.place("parameters.on_reject"), message, "Add a branch 'false'.", False)


TYPE = StepType(
    "human_approval",
    parameters=(*QUESTION_PARAMETERS, "timeout_default_decision"),
    choices={"timeout_default_decision": DECISIONS, "on_reject": OUTCOMES},
    start=start,
    action=AskApproval,
    checks=(
        dry_run(start),
        check_timeout,
        only_for("human_input", "on_timeout"),
        _check_rejection,
    ),
)
