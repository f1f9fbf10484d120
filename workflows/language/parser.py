"""Parses YAML text into a workflow, or raises InvalidWorkflow with its problems."""

from workflows.language.model import Role, Workflow
from workflows.language.problems import (
    ROOT_FIELD_UNSUPPORTED,
    InvalidWorkflow,
    Problem,
    one_of,
    quoted,
)
from workflows.language.reading import vocabulary
from workflows.language.reading.checks import check
from workflows.language.reading.fields import Fields, Report
from workflows.language.reading.nodes import Node, read_yaml
from workflows.language.reading.step import read_step
from workflows.language.reading.syntax_errors import ORDINARY_SPACES


def parse(text: str, *, allows_names: bool = False) -> Workflow:
    """With `allows_names`, a selector may hold names in place of ids. Never bind such a result."""
    node, problems = read_yaml(text)
    _refuse_foreign_fields(node)
    report = Report(problems, allows_names)
    workflow = _read_workflow(Fields(node, "the workflow", report))
    check(workflow, report)
    if report.problems:
        raise InvalidWorkflow(report.problems)
    return workflow


def _refuse_foreign_fields(root: Node) -> None:
    """Refuse unknown root fields, which usually mean an export from another product."""
    fields = root.value if isinstance(root.value, dict) else {}
    if foreign := [name for name in fields if name not in vocabulary.ROOT]:
        raise InvalidWorkflow(_foreign_field(root, name) for name in foreign)


def _foreign_field(root: Node, name: str) -> Problem:
    message = f"Unsupported workflow YAML root field {quoted(name)}."
    fix = ORDINARY_SPACES if name != name.strip() else one_of(name, vocabulary.ROOT)
    return root.key_places[name].problem(ROOT_FIELD_UNSUPPORTED, message, fix)


def _read_workflow(root: Fields) -> Workflow:
    root.section("configuration").allow(vocabulary.CONFIGURATION)
    on_failure = root.section("on_failure").allow(vocabulary.ON_FAILURE)
    if "steps" not in root and not root.is_malformed:
        root.report.add(root["steps"].place, "The workflow has no steps.", "Add one under steps:.")
    return Workflow(
        name=root.name("name", required=True),
        description=root.text("description"),
        roles=_read_roles(root),
        steps=tuple(read_step(node, root.report) for node in root.items("steps")),
        when_to_use=root.text("when_to_use"),
        failure_action=on_failure.text("action"),
        places=root.places() | on_failure.places("on_failure."),
        warnings=tuple(root.report.warnings),
    )


def _read_roles(root: Fields) -> tuple[Role, ...]:
    roles: dict[str, Role] = {}
    for node in root.items("roles"):
        fields = Fields(node, "the role", root.report).allow(vocabulary.ROLE)
        id = fields.name("id", required=True)
        if id and id in roles:
            root.report.add(fields["id"].place, f"The role id {quoted(id)} is repeated.")
        settings = {key: fields.string(key) for key in fields.nodes if key not in ("id", "name")}
        roles[id] = Role(id, fields.name("name") or id, settings, fields.places())
    return tuple(roles.values())
