from dataclasses import dataclass

import pytest

from tests.support.pages import site, site_server, visit  # noqa: F401
from workflows.command.main import main


@dataclass
class Printed:
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `aevatar workflows` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("AEVATAR_KEY", "AEVATAR_URL", "AEVATAR_SCOPE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        capsys.readouterr()
        return Printed(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def ci(command, site, named, monkeypatch):  # noqa: F811
    """The command, with the token of an agent that reaches only the tracker."""
    monkeypatch.setenv("AEVATAR_URL", site)
    monkeypatch.setenv("AEVATAR_KEY", named.credential)
    return command
