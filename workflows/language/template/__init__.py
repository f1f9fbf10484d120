"""The template op: a subset of Scriban, with no built-ins beyond seven functions."""

from workflows.language import json_text
from workflows.language.template.evaluator import Evaluator
from workflows.language.template.syntax import compile_template
from workflows.language.template.tokens import TemplateError
from workflows.language.template.values import read_number

__all__ = ["TemplateError", "compile_template", "render"]


def render(source: str, input: str) -> str:
    program = compile_template(source)
    data = json_text.read(input, "the template's input", number=read_number)
    return Evaluator(source, data).render(program)
