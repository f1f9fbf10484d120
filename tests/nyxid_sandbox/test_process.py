import socket
import stat
import subprocess
import sys
import time

import httpx
import pytest

from tests.support.sandbox import PROJECT_ROOT, Sandbox, SandboxError


def test_credentials_and_ids_survive_a_restart_and_are_written_nowhere(tmp_path, wire_to):
    with Sandbox.start(tmp_path) as first, wire_to(first) as wire:
        port = httpx.URL(first.url).port
        credentials = [first.demo_key(), wire.get("/_sandbox/demo/access-token").text]
        catalog = wire.call(credentials[0], "/api/v1/mcp/config").json()

    with Sandbox.start(tmp_path, port) as second, wire_to(second) as wire:
        for credential in credentials:
            assert (
                wire.call(credential, "/api/v1/mcp/config").json()["services"]
                == catalog["services"]
            )
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"GET / HTTP/1.1\r\nX-API-Key : {credentials[0]}\r\n\r\n".encode())
            assert b" 400 " in connection.recv(100)

    assert (tmp_path / "sandbox.log").read_text() == ""
    files = list((tmp_path / "state").iterdir())
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600, 0o600]
    assert not any(each.encode() in file.read_bytes() for each in credentials for file in files)


def test_it_stops_promptly_with_a_call_in_flight(tmp_path, wire_to):
    with Sandbox.start(tmp_path) as sandbox, wire_to(sandbox) as wire:
        notes = sandbox.demo_service("notes")
        notes.require_approval(after=300)
        with pytest.raises(httpx.ReadTimeout):
            wire.proxy(sandbox.demo_key(), notes, "/notes", timeout=0.1)
        started = time.monotonic()

    assert time.monotonic() - started < 5
    assert sandbox.process.returncode == 0


def test_a_taken_port_is_one_line(sandbox):
    port = httpx.URL(sandbox.url).port

    result = subprocess.run(
        [sys.executable, "-m", "nyxid_sandbox", "--port", str(port)],
        cwd=PROJECT_ROOT,
        capture_output=True,
        text=True,
    )

    assert result.returncode == 1
    assert result.stderr == (
        f"nyxid_sandbox: cannot listen on 127.0.0.1:{port}: Address already in use\n"
    )


def test_damaged_state_is_named(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "signing-key.pem").write_text("not a key")

    with pytest.raises(SandboxError, match=r"signing-key\.pem is damaged"):
        Sandbox.start(tmp_path)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost.example.test"},
        {"Origin": "https://other.example.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_web_page_cannot_fetch_the_demo_key(wire, headers):
    response = wire.get("/_sandbox/demo/agent-key", headers=headers)

    assert response.status_code == 403
    assert "nyxid_ag_" not in response.text
