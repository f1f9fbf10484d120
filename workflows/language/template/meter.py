"""What one rendering may spend."""

from workflows.language import limits
from workflows.language.problems import StepError
from workflows.language.text import TextBudget


class Meter(TextBudget):
    def __init__(self) -> None:
        super().__init__()
        self._operations = 0

    def tick(self, operations: int = 1) -> None:
        self._operations += operations
        if self._operations > limits.TEMPLATE_OPERATIONS:
            raise StepError(
                f"the template needs more than {limits.TEMPLATE_OPERATIONS:,} operations"
            )
