"""What goes wrong before anything starts is said in one line."""

import socket

import pytest
from django.core.management import CommandError, call_command

from tests.support.stack import free_port


@pytest.fixture
def taken_port():
    # As another copy of the web server would hold it.
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as listener:
        yield str(listener.getsockname()[1])


def only_line(result):
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def test_help_needs_no_setting(aevatar):
    result = aevatar("--help")

    assert result.returncode == 0
    assert {"scheduler", "serve", "worker"} <= set(result.stdout.split())


def test_a_malformed_setting(aevatar):
    line = only_line(aevatar("serve", "--sandbox", AEVATAR_PROXY_TIMEOUT="soon"))

    assert "AEVATAR_PROXY_TIMEOUT must be" in line


def test_a_missing_nyxid_url(aevatar):
    assert "NYXID_URL is not set" in only_line(aevatar("serve"))


def test_a_taken_port(aevatar, taken_port):
    line = only_line(aevatar("serve", "--sandbox", "--port", taken_port))

    assert f"Port {taken_port} is already in use" in line


def test_a_database_that_is_down(aevatar):
    url = f"postgresql://app:hunter2@127.0.0.1:{free_port()}/connect"

    line = only_line(aevatar("serve", "--sandbox", "--only", "worker", DATABASE_URL=url))

    assert "DATABASE_URL" in line
    assert "hunter2" not in line


def test_a_taken_sandbox_port(taken_port):
    with pytest.raises(CommandError, match="Choose another with --sandbox-port"):
        call_command("serve", "--sandbox", "--sandbox-port", taken_port)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sandbox --host 0.0.0.0", "must be a loopback address"),
        ("--sandbox --port 8123 --sandbox-port 8123", "must differ"),
        ("--sandbox --sandbox-services missing.yaml", "no file missing.yaml"),
        ("--sandbox-port 8123", "need --sandbox"),
        ("--port 70000", "invalid port"),
    ],
)
def test_flags_that_make_no_sense(flags, message):
    with pytest.raises(CommandError, match=message):
        call_command("serve", *flags.split())
