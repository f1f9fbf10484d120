import os
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from tests.support.studio import ok
from workflows.language.parser import parse
from workflows.language.reading import vocabulary
from workflows.language.schema import json_schema
from workflows.language.steps import STEP_TYPES

ROOT = Path(__file__).parents[3]


def errors_in(text):
    return [
        each.message for each in Draft7Validator(json_schema()).iter_errors(yaml.safe_load(text))
    ]


def test_anyone_can_fetch_it(api):
    served = ok(api().get("/api/workflow.schema.json"))

    Draft7Validator.check_schema(served)
    assert served == json_schema()


def test_every_published_workflow_is_valid():
    if not (folder := os.environ.get("CORPUS_DIR")):
        pytest.skip("CORPUS_DIR does not name a folder of acceptance cases")
    found = {path.name: errors_in(path.read_text()) for path in Path(folder).rglob("*.yaml")}

    assert len(found) >= 15
    assert {name: errors for name, errors in found.items() if errors} == {}


def test_our_own_examples_are_valid():
    files = [*ROOT.glob("workflows/examples/*.yaml"), *ROOT.glob("examples/**/*.yaml")]
    pages = "".join(page.read_text() for page in ROOT.glob("docs/workflows/*.md"))
    texts = [path.read_text() for path in files] + re.findall(r"```yaml\n(.*?)```", pages, re.S)
    workflows = [text for text in texts if re.search(r"^name:.*^steps:", text, re.S | re.M)]

    assert len(workflows) > 3
    assert [error for text in workflows for error in errors_in(text)] == []


@pytest.mark.parametrize(
    "fields",
    [
        "type: For_Each, retry: {backoff: EXPONENTIAL, delay_ms: '5'}",
        "type: , parameters: , on_error: , capability: ",
        "type: transform, op: groupby, parameters: {unread: [1]}",
        "type: cache, parameters: {child_step_type: '${input}'}",
        "capability: {nyxid_request: {service: git, method: get}}",
    ],
)
def test_what_the_language_reads_is_valid(fields):
    text = f"name: 7\nsteps:\n- {{id: 1, {fields}}}"

    assert parse(text, allows_names=True).name == "7"
    assert errors_in(text) == []


@pytest.mark.parametrize(
    "fields",
    [
        "type: trasform",
        "nxet: b",
        "retry: {backof: fixed}",
        "on_error: {strategy: ignore}",
        "capability: {nyxid_operation: {service: git}}",
        "capability: {nyxid_request: {service: git, user_service_id: a}}",
    ],
)
def test_a_mistake_is_invalid(fields):
    assert errors_in(f"name: a\nsteps:\n- {{id: a, {fields}}}")


def test_every_table_of_fields_and_words_reaches_it():
    """A new section of the vocabulary must also be listed in `SECTIONS`."""
    fields = [
        name for name in (*vocabulary.ROOT, *vocabulary.STEP) if hasattr(vocabulary, name.upper())
    ]

    assert set(fields) - {"role"} == set(vocabulary.SECTIONS)
    assert all(set(each.choices) <= set(each.parameters) for each in STEP_TYPES.values())
