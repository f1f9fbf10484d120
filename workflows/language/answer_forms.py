"""The `choices` or the `schema` to which a model step holds its answer."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from workflows.language import json_text, limits
from workflows.language.parameters import Parameters, first, listed
from workflows.language.problems import ParameterError, quoted

# A keyword that would not be enforced is refused, so that no answer passes by default.
_RULES = (
    *("type", "enum", "required", "properties", "additionalProperties", "items", "anyOf", "allOf"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
)
_NOTES = ("title", "description", "examples", "default", "$schema", "$comment")


def choices_in(parameters: Parameters) -> tuple[str, ...]:
    if "choices" not in parameters:
        return ()
    choices = tuple(each.strip() for each in listed(_bounded(parameters, "choices")))
    if not (choices and all(choices)):
        raise ParameterError("choices", "must list at least one answer, and no blank one")
    if len({each.casefold() for each in choices}) < len(choices):
        raise ParameterError("choices", "lists an answer twice")
    return choices


def schema_in(parameters: Parameters) -> str:
    if "schema" not in parameters:
        return ""
    text = _bounded(parameters, "schema")
    try:
        schema = json_text.read(text, "it", number=float, unique_keys=True)
        if not isinstance(schema, dict):
            raise ParameterError("schema", "must be a JSON Schema, written as a mapping")
        _refuse_other_keywords(schema)
        Draft202012Validator.check_schema(schema)
    except json_text.InvalidJson as error:
        raise ParameterError("schema", f"cannot be read: {error}") from error
    except SchemaError as error:
        problem = f"is invalid at {quoted(error.json_path)}: {quoted(error.message)}"
        raise ParameterError("schema", problem) from error
    return text


def instruction(choices: tuple[str, ...], schema: str) -> str:
    if choices:
        return "\n".join(["Answer with exactly one of these, and nothing else:", *choices])
    return schema and f"Answer with JSON that fits this JSON Schema, and nothing else:\n{schema}"


def chosen(answer: str, choices: tuple[str, ...]) -> str | None:
    """Return the choice, as the author wrote it, that the answer is in any case or in quotes."""
    by_folded = {each.casefold(): each for each in choices}
    said = answer.strip()
    return by_folded.get(said.casefold()) or by_folded.get(json_text.unquoted(said).casefold())


def unfenced(answer: str) -> str:
    """Return the answer without a Markdown code fence around the whole of it."""
    opening, _, rest = answer.strip().partition("\n")
    is_fenced = opening.strip().lower() in ("```", "```json") and rest.endswith("```")
    return (rest.removesuffix("```") if is_fenced else answer).strip()


def _bounded(parameters: Parameters, name: str) -> str:
    if len(text := first(parameters, name)) > limits.ANSWER_FORM_CHARS:
        raise ParameterError(name, f"is longer than {limits.ANSWER_FORM_CHARS:,} characters")
    return text


def _refuse_other_keywords(schema: Any) -> None:
    """A value of the wrong shape is left to the meta-schema."""
    for keyword, rule in schema.items() if isinstance(schema, dict) else ():
        if keyword not in _RULES + _NOTES:
            problem = f"cannot use {quoted(keyword)}, only {', '.join(_RULES)}"
            raise ParameterError("schema", problem)
        if keyword in ("items", "additionalProperties"):
            _refuse_other_keywords(rule)
        elif keyword in ("properties", "anyOf", "allOf") and isinstance(rule, dict | list):
            for inner in rule.values() if isinstance(rule, dict) else rule:
                _refuse_other_keywords(inner)
