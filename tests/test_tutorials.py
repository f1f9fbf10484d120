"""Each tutorial's `sh` blocks run, and print what the `text` block after them shows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stack import Stack, free_port

ROOT = Path(__file__).parents[1]
TUTORIALS = sorted(ROOT.glob("docs/*/tutorial.md"))
BLOCK = re.compile(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
END_OF_BLOCK = "--- end of block ---"

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("curl", "jq"))), reason="needs curl and jq"
)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Run blocks in one shell against a stack like `make run`, and return their outputs."""
    sandbox_port = free_port()
    stack = Stack(tmp_path_factory.mktemp("tutorials"), nyxid_url=None)
    stack.command += ["--sandbox-port", str(sandbox_port)]
    env = stack.env | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": str(tmp_path_factory.mktemp("scratch")),
    }

    def run(blocks):
        script = f"echo '{END_OF_BLOCK}'\n".join(blocks)
        ports = {"8000": stack.port, "8001": sandbox_port}
        script = re.sub(r"(?<=127\.0\.0\.1:)800[01]", lambda port: str(ports[port[0]]), script)
        script = script.replace(" .data/", f" {stack.data_dir}/")
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.split(f"{END_OF_BLOCK}\n")

    with stack:
        yield run


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.parent.name)
def test_the_tutorial_prints_what_it_shows(page, shell):
    blocks, shown = zip(*BLOCK.findall(page.read_text()), strict=True)

    assert any(shown)
    for printed, expected in zip(shell(blocks), shown, strict=True):
        pattern = ".+".join(map(re.escape, expected.split("…")))
        assert not expected or re.fullmatch(pattern, printed, re.DOTALL), printed


def test_the_front_page_reads_writes_and_waits_for_a_person(shell):
    [block] = [
        text for text, _ in BLOCK.findall((ROOT / "README.md").read_text()) if "curl" in text
    ]

    [printed] = shell([block])

    statuses = [json.loads(line).get("status") for line in printed.splitlines()]
    assert statuses[2:] == ["succeeded", "success", "approval_required"]
