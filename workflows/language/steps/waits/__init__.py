"""delay, checkpoint, emit, human_approval, human_input and wait_signal."""

from workflows.language.steps.waits.mistakes import mistakes
from workflows.language.steps.waits.starters import STARTERS

__all__ = ["STARTERS", "mistakes"]
