from workflows.language.places import Place
from workflows.language.problems import StepError


class TemplateError(StepError):
    def __init__(self, reason: str, source: str, offset: int) -> None:
        place = Place().after(source[:offset])
        super().__init__(f"template line {place.line}, column {place.column}: {reason}")
        self.reason, self.offset = reason, offset
