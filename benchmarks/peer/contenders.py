"""Each server, started with two web processes and one tool that reads from the upstream."""

import os
import re
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import certifi
import httpx

from benchmarks import harness
from benchmarks.peer.load import ToolCall
from benchmarks.peer.processes import serving
from benchmarks.peer.upstream import MARK, Upstream
from tests.support import servers
from tests.support.stack import Stack, free_port

WEB_PROCESSES = "2"
_APPLIED = '"effect":"applied"'
_STARTUP_TIMEOUT = 120
_CONTEXTFORGE_SWITCHED_OFF = (
    "RATE_LIMITING_ENABLED",
    "COMPRESSION_ENABLED",
    "PLUGINS_ENABLED",
    "OTEL_ENABLE_OBSERVABILITY",
    "OBSERVABILITY_ENABLED",
    "CPEX_CONTROL_TELEMETRY_ENABLED",
    "MCPGATEWAY_A2A_ENABLED",
    "MCPGATEWAY_CATALOG_ENABLED",
    "OAUTH_DISCOVERY_ENABLED",
)


@dataclass(frozen=True)
class Contender:
    name: str
    # The parent of its web processes.
    pid: int
    read: ToolCall


@dataclass(frozen=True)
class Gateway(Contender):
    def write(self, title: str) -> ToolCall:
        request = {"method": "POST", "relative_path": "/issues", "body": {"title": title}}
        return replace(self.read, arguments=self.read.arguments | request, expected=_APPLIED)


@contextmanager
def aevatar(backend: str, upstream: Upstream, folder: Path) -> Iterator[Gateway]:
    """As an operator would run it, with the access log and metrics on."""
    stack = Stack(folder, upstream.url, backend, env={"AEVATAR_WEB_WORKERS": WEB_PROCESSES})
    stack.command += ["--metrics-port", str(free_port())]
    arguments = {
        "user_service_id": upstream.user_service_id,
        "method": "GET",
        "relative_path": "/issues/1",
    }
    with stack:
        yield Gateway(
            f"Aevatar Connect ({harness.database_name(backend)})",
            stack.pid("web"),
            ToolCall(f"{stack.url}/mcp", upstream.key, "nyxid_invoke_operation", arguments, MARK),
        )


@contextmanager
def contextforge(
    python: Path, backend: str, upstream: Upstream, folder: Path
) -> Iterator[Contender]:
    with ExitStack() as cleanup:
        database_url = f"sqlite:///{folder}/contextforge.db"
        if backend == "postgresql":
            database_url = cleanup.enter_context(servers.scratch_space())["DATABASE_URL"]
            database_url = re.sub(r"^\w+", "postgresql+psycopg", database_url)
        pid, read = cleanup.enter_context(_contextforge(python, database_url, upstream, folder))
        yield Contender(f"ContextForge ({harness.database_name(backend)})", pid, read)


@contextmanager
def _contextforge(
    python: Path, database_url: str, upstream: Upstream, folder: Path
) -> Iterator[tuple[int, ToolCall]]:
    port, admin, signing_key = free_port(), "admin@example.com", secrets.token_urlsafe(48)
    url = f"http://127.0.0.1:{port}"
    env = {
        "PATH": os.environ["PATH"],
        **dict.fromkeys(_CONTEXTFORGE_SWITCHED_OFF, "false"),
        "JWT_SECRET_KEY": signing_key,
        "AUTH_ENCRYPTION_SECRET": secrets.token_urlsafe(48),
        "BASIC_AUTH_PASSWORD": _password(),
        "DEFAULT_USER_PASSWORD": _password(),
        "PLATFORM_ADMIN_PASSWORD": _password(),
        "PLATFORM_ADMIN_EMAIL": admin,
        "DATABASE_URL": database_url,
        "PORT": str(port),
        "SSRF_ALLOW_LOCALHOST": "true",
        "LOG_LEVEL": "ERROR",
        "TOOL_RATE_LIMIT": "1000000",
        # It loads the CA bundle again for each call. A short one doubles its speed.
        "SSL_CERT_FILE": str(_one_certificate(folder)),
    }

    def run(module: str, *arguments: str) -> str:
        command = [str(python), "-m", module, *arguments]
        return subprocess.run(
            command, env=env, cwd=folder, capture_output=True, text=True, check=True
        ).stdout

    run("mcpgateway.bootstrap_db")
    minted = run("mcpgateway.utils.create_jwt_token", "--username", admin, "--secret", signing_key)
    token = minted.split()[-1]
    with serving(_uvicorn(python, "mcpgateway.main:app", port), port, folder, env) as pid:
        tool = {"name": "get-issue", "url": f"{upstream.url}/issues/1", "request_type": "GET"}
        httpx.post(
            f"{url}/tools",
            json={"tool": tool | {"integration_type": "REST", "visibility": "public"}},
            headers={"Authorization": f"Bearer {token}"},
            timeout=_STARTUP_TIMEOUT,
            trust_env=False,
        ).raise_for_status()
        yield pid, ToolCall(f"{url}/mcp/", token, "get-issue", {}, MARK)


@contextmanager
def fastmcp(python: Path, upstream: Upstream, folder: Path) -> Iterator[Contender]:
    port, token = free_port(), secrets.token_urlsafe()
    env = {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "UPSTREAM_URL": upstream.url,
        "TOKEN": token,
        "FASTMCP_LOG_LEVEL": "ERROR",
    }
    command = _uvicorn(python, "benchmarks.peer.fastmcp_server:app", port)
    with serving(command, port, folder, env) as pid:
        read = ToolCall(f"http://127.0.0.1:{port}/mcp", token, "get_issue", {}, MARK)
        yield Contender("FastMCP", pid, read)


def _uvicorn(python: Path, app: str, port: int) -> list[str]:
    # -P keeps this folder off the path, where its modules would hide the peer's libraries.
    script = Path(__file__).with_name("uvicorn_workers.py")
    return [str(python), "-P", str(script), app, str(port), WEB_PROCESSES]


def _password() -> str:
    return f"Aa1!{secrets.token_urlsafe(32)}"


def _one_certificate(folder: Path) -> Path:
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
    path = folder / "one-certificate.pem"
    path.write_text(first + end)
    return path
