"""nginx as both NyxID and the service behind it, replaying what the sandbox answers."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.peer.processes import serving
from tests.support.sandbox import Sandbox
from tests.support.stack import free_port

SERVICES = 3
# Only the service's own answer holds this, so a refusal cannot pass for a result.
MARK = "It fails on the second run."
ISSUE = {"id": 1, "title": "Fix the build", "state": "open", "body": f"{MARK} " * 34}

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 1024; }}
http {{
    access_log off; default_type application/json; keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location = /status {{ stub_status; }}
        location = /oauth/userinfo {{ return 200 '{account}'; }}
        location = /api/v1/keys {{ alias {folder}/inventory.json; }}
        location ~ /issues$ {{ return 201 '{issue}'; }}
        location ~ /issues/1$ {{ return 200 '{issue}'; }}
    }}
}}
"""


@dataclass(frozen=True)
class Upstream:
    url: str
    key: str
    user_service_id: str

    def requests_served(self) -> int:
        status = httpx.get(f"{self.url}/status", trust_env=False).raise_for_status()
        return int(status.text.splitlines()[2].split()[2])

    def wait_until_quiet(self) -> None:
        """A server goes on with the requests that it had taken when a load ended."""
        served = -1
        # Asking is a request too.
        while served + 1 != (served := self.requests_served()):
            time.sleep(0.3)


@contextmanager
def running(sandbox: Sandbox, folder: Path) -> Iterator[Upstream]:
    owner = sandbox.user()
    services = [sandbox.service(owner) for _ in range(SERVICES)]
    key = sandbox.key(owner, services=services)
    with httpx.Client(base_url=sandbox.url, headers={"X-API-Key": key}, trust_env=False) as nyxid:
        account = nyxid.get("/oauth/userinfo").raise_for_status().text
        inventory = nyxid.get("/api/v1/keys").raise_for_status().content

    port = free_port()
    (folder / "inventory.json").write_bytes(inventory)
    (folder / "nginx.conf").write_text(
        _CONFIG.format(port=port, folder=folder, account=account, issue=json.dumps(ISSUE))
    )
    with serving(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port, folder):
        yield Upstream(f"http://127.0.0.1:{port}", key, services[0].id)
