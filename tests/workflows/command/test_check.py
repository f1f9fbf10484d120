import subprocess
import sys

import pytest

from tests.support.environment import without_product_settings
from tests.support.stack import CHECKOUT
from tests.support.studio import assign, delegate, step, workflow
from tests.workflows.command.samples import NIGHTLY, put

SOUND = NIGHTLY.format(slug="tracker")
MISSPELT = SOUND.replace("${input}", "${inptu}")
MISTAKE = "a.yaml:14:28: error: 'inptu' is not defined. Did you mean 'input'?\n"


def test_it_loads_no_django_app_and_leaves_nothing_behind(tmp_path):
    put(tmp_path / "a.yaml", MISSPELT)
    env = without_product_settings() | {"PYTHONPATH": str(CHECKOUT), "DATABASE_URL": "nonsense"}
    command = [sys.executable, "-X", "importtime", "-m", "aevatar_site", "workflows", "check", "."]

    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (1, MISTAKE)
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "workflows.command.checking" in imported
    assert not imported & {"aevatar_site.settings", "django.db", "httpx"}
    assert [path.name for path in tmp_path.iterdir()] == ["a.yaml"]


def test_the_shipped_examples_pass_in_a_process_of_its_own():
    env = without_product_settings() | {"PYTHONPATH": str(CHECKOUT)}
    examples = sorted((CHECKOUT / "workflows/examples").glob("*.yaml"))
    command = [sys.executable, "-m", "aevatar_site", "workflows", "check", *examples]

    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert len(examples) >= 2
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_mistake_has_the_same_place_however_the_file_was_saved(command, start, end):
    put("a.yaml", start + MISSPELT.replace("\n", end))
    put("b.yaml", start + SOUND.replace("\n", end))

    assert command("check", "a.yaml").out == MISTAKE
    assert command("check", "b.yaml").status == 0


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (SOUND.encode("cp1252"), "a.yaml:14:19: error: This is not UTF-8."),
        (SOUND.encode("utf-16"), "a.yaml:1:1: error: This is not UTF-8."),
        ("", "a.yaml:1:1: error: The YAML is empty."),
        ("#" * 3_000_000, "a.yaml:1:1: error: It is larger than 1 MiB."),
        (SOUND.replace("  operation:", "  operaton:"), "a.yaml:9:9: error: Unknown field"),
        (SOUND.replace("service: tracker", "service:"), "service is required"),
        (SOUND.replace("# ours", "\n        user_service_id: a"), "and not both"),
        (SOUND.replace("id: file", 'id: "\\e[2J"'), "printable"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_is_wrong_is_named(command, content, said):
    printed = command("check", put("a.yaml", content))

    assert printed.status == 1
    assert said in printed.out


def test_a_missing_file_or_an_empty_folder_does_not_pass(command):
    assert command("check", "absent.yaml").status == 1
    assert command("check", ".").status == 2


def test_a_warning_fails_only_when_strict(command):
    put("a.yaml", workflow(step("keep", "assign", value="1", traget="x")))

    assert command("check", "a.yaml").status == 0
    strict = command("check", "--strict", "a.yaml")
    assert (strict.status, strict.out[:21]) == (1, "a.yaml:7:13: warning:")


def test_called_workflows_are_found_among_the_files_and_the_children(command):
    put("a.yaml", workflow(delegate("one", "helper"), delegate("two", "inner"), name="a"))
    put("a.children/inner.yaml", workflow(assign("keep", "1"), name="other name"))
    put("b.yml", workflow(assign("keep", "1"), name="helper"))

    assert command("check", ".").status == 0
    assert command("check", "a.children/inner.yaml", "--bound", "helper").status == 0
    alone = command("check", "a.yaml")
    assert alone.status == 1
    assert alone.out.startswith("a.yaml:6:15: error: Step 'one' calls 'helper', which is not")


def test_what_is_wrong_only_in_a_called_workflow_is_reported_in_its_file(command):
    put("a.yaml", workflow(delegate("one", "helper"), name="a"))
    put("b.yaml", workflow(step("keep", "assign", target="state.n", value="1"), name="helper"))

    assert command("check", "b.yaml").status == 0
    assert command("check", ".").out.startswith("b.yaml:6:13: error: State belongs to")


def test_two_files_with_one_name_are_refused(command):
    printed = command("check", put("a.yaml", SOUND), put("b.yaml", SOUND), "./a.yaml")

    assert printed.out == "b.yaml:2:7: error: a.yaml has this name too. Rename one.\n"
