"""The `transform` step applies one of the operations in `transforms/` to its input."""

from collections.abc import Iterator

from workflows.language import queries
from workflows.language.actions import Done
from workflows.language.expressions import has_expression
from workflows.language.model import FIRST_VERSION, Step, Workflow
from workflows.language.parameters import Parameters
from workflows.language.places import Finding
from workflows.language.problems import StepError
from workflows.language.step_type import StepType
from workflows.language.template import TemplateError, compile_template
from workflows.language.template.functions import check_call
from workflows.language.template.syntax import offset_of
from workflows.language.text import is_static
from workflows.language.transforms import OPERATIONS, operation_for, operation_name
from workflows.language.transforms.searching import expression_in


def start(step: Step, parameters: Parameters, input: str) -> Done:
    if operation_name(parameters) == "jmespath" and not _jmespath_parameters(step):
        raise StepError("op: jmespath must be fixed text, without ${...}")
    return Done(operation_for(parameters)(input, parameters))


def fills_its_template(step: Step) -> bool:
    """Whether values become template source. Only a child's is expanded before it is compiled."""
    is_transform = step.type == TYPE.name
    return is_transform and step.is_child and has_expression(step.parameters.get("template", ""))


def _jmespath_parameters(step: Step) -> tuple[str, ...]:
    return ("expression",) if operation_name(step.parameters) == "jmespath" else ()


def _check(workflow: Workflow, step: Step) -> Iterator[Finding]:
    name = operation_name(step.parameters)
    if is_static(name):
        operation_for(step.parameters)
    if fills_its_template(step):
        yield Finding(
            step.place("parameters.template"),
            "The value of this ${...} would become part of the template, and be run.",
            "Read the item as data inside {{ }}. To put other values into text, use assign.",
            workflow.version > FIRST_VERSION,
        )
    elif name == "template":
        yield from _check_template(step)
    elif name == "identity" and "template" in step.parameters:
        place = step.place("parameters.template")
        yield Finding(place, "This template would not be used.", "Add op: template.")
    elif name == "jmespath":
        try:
            queries.check(expression_in(step.parameters))
        except StepError as error:
            yield Finding.of_error(step.place("parameters.expression"), error)
    elif "expression" in step.parameters:
        place, message = step.place("parameters.expression"), "This expression would not be used."
        yield Finding(place, message, "Write op: jmespath.", workflow.version > FIRST_VERSION)


def _check_template(step: Step) -> Iterator[Finding]:
    source, place = step.parameters.get("template", ""), step.place("parameters.template")
    # A child's template is expanded first, so its text is not known yet.
    if step.is_child and not is_static(source):
        return
    try:
        program = compile_template(source)
    except TemplateError as error:
        yield Finding(
            place.within(source, error.offset), f"The template is invalid: {error.reason}."
        )
        return
    for call in program.find_data("call"):
        try:
            check_call(str(call.children[0]), len(call.children) - 1)
        except StepError as error:
            yield Finding.of_error(place.within(source, offset_of(call)), error)


TYPE = StepType(
    "transform",
    parameters=(
        *("op", "operation", "template", "n", "count", "separator", "delimiter", "path"),
        *("json_path", "sort_by", "order", "field", "fields", "key", "group_key", "group_by"),
        *("value", "value_field", "aggregate", "agg", "precision", "scale"),
        *("source_id", "source_url", "expression"),
    ),
    choices={"op": OPERATIONS},
    deferred_parameters=("template",),
    jmespath_parameters=_jmespath_parameters,
    start=start,
    action=Done,
    reads_input=lambda step: True,
    checks=(_check,),
)
