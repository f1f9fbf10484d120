"""The three things that a step can wait for from outside its run, and how each wait can end."""

from dataclasses import dataclass

from workflows.language.actions import Ask, Done, Failed
from workflows.language.problems import quoted


@dataclass(frozen=True)
class AskApproval(Ask):
    rejection_fails: bool
    silence_approves: bool

    def answered(self, text: str) -> Done:
        return Done(text.strip() or self.input, branch_key="true")

    def declined(self, text: str) -> Done | Failed:
        feedback = f"[Previous content]\n{self.input}\n\n[User feedback]\n{text.strip()}"
        return self._rejected("Human approval rejected", feedback if text.strip() else self.input)

    def unanswered(self) -> Done | Failed:
        if self.silence_approves:
            return self.answered("")
        return self._rejected("Human approval timed out", self.input)

    def _rejected(self, error: str, output: str) -> Done | Failed:
        if self.rejection_fails:
            return Failed(error, output, branch_key="false")
        return Done(output, branch_key="false")


@dataclass(frozen=True)
class AskInput(Ask):
    variable: str
    silence_fails: bool

    def answered(self, text: str) -> Done:
        return Done(text, assigns=self.variable)

    def declined(self, text: str) -> Done | Failed:
        return self._without_input("Human input declined")

    def unanswered(self) -> Done | Failed:
        return self._without_input("Human input timed out")

    def _without_input(self, error: str) -> Done | Failed:
        return Failed(error, self.input) if self.silence_fails else Done(self.input)


@dataclass(frozen=True)
class AwaitSignal(Ask):
    name: str

    def unanswered(self) -> Failed:
        return Failed(f"signal {quoted(self.name)} timed out after {self.milliseconds}ms")
