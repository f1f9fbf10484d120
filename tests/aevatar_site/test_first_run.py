"""A newcomer's first minutes: a wheel installed outside the checkout, then `serve --sandbox`."""

import json
import re
import subprocess
import sys
from urllib.parse import urljoin

import httpx
import psutil
import pytest

from tests.support.stack import CHECKOUT, Stack, is_running


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the wheel in it. The dependencies are this environment's own."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    [wheel] = folder.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder, wheel], check=True)
    return folder


@pytest.fixture(scope="module")
def first_run(installed, tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("data"), None, env={"PYTHONPATH": str(installed)})
    stack.command[: stack.command.index("serve")] = [installed / "bin" / "aevatar"]
    with stack:
        yield stack


def test_the_reference_and_its_static_files_are_served(first_run):
    page = httpx.get(f"{first_run.url}/api/docs").raise_for_status()
    assets = re.findall(r'(?:src|href)="([^"]*/static/[^"]+)"', page.text)

    assert assets
    for asset in assets:
        assert httpx.get(urljoin(first_run.url, asset)).status_code == 200


def test_the_printed_curl_lines_list_find_read_and_write_once(first_run):
    def paste():
        tour = re.search(r"^KEY=.*^  -d [^\n]+", first_run.logs(), re.DOTALL | re.MULTILINE)[0]
        output = subprocess.check_output(["sh", "-ec", tour], text=True)
        return [json.loads(line) for line in output.splitlines()]

    inventory, search, before, write = paste()
    _, _, after, repeat = paste()
    _, _, finally_, _ = paste()

    assert "tracker" in [instance["service_slug"] for instance in inventory["instances"]]
    best = search["operations"][0]
    assert (best["method"], best["path"]) == ("POST", "/issues")
    assert (write["status"], write["effect"]) == ("success", "applied")
    assert repeat["call_id"] == write["call_id"]
    reads = (before, after, finally_)
    assert [json.dumps(read).count("My first issue") for read in reads] == [0, 1, 1]


def test_nothing_in_the_data_folder_is_open_to_others(first_run):
    paths = [path for path in first_run.data_dir.rglob("*") if path.name != "serve.log"]

    assert {"aevatar.sqlite3-wal", "broker", "sandbox"} <= {path.name for path in paths}
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_sigterm_leaves_nothing_running(first_run):
    descendants = psutil.Process(first_run.process.pid).children(recursive=True)

    first_run.stop()

    assert first_run.process.returncode == 0
    assert descendants
    assert [process for process in descendants if is_running(process.pid)] == []
    assert "Traceback" not in first_run.logs()
