"""One account on a NyxID, real or sandbox, arranged through NyxID's own routes only."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from secrets import token_hex

import httpx
from django.utils import timezone

from connected_services import limits
from connected_services.nyxid import agent_keys, transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import envelope

NAME = "Aevatar contract test"
# It is never opened: the code is read from the redirect.
SITE = "https://gateway.invalid"
STORED_SECRET = "the-service's-own-secret"


def ask(method, target, credential=None, *, headers=None, waits=True, **body):
    """Through the gateway's own transport. `body` is httpx's `json`, `data` or `content`."""
    encoded = httpx.Request(method, SITE, **body)
    described = {name: value for name, value in encoded.headers.items() if name == "content-type"}
    return transport.send(
        method,
        target,
        headers=described | (credential.headers if credential else {}) | (headers or {}),
        content=encoded.read() or None,
        max_bytes=limits.CATALOG_BYTES,
        timeout=30,
        waits=waits,
    )


def refusal(answer):
    """The status, and the code if the gateway takes the body for NyxID's own error."""
    error = envelope(answer)
    return answer.status, error and error.code


@dataclass(frozen=True)
class Service:
    id: str
    slug: str


@dataclass(frozen=True)
class App:
    id: str
    secret: str = field(repr=False)


class Account(ExitStack):
    """On leaving the context, it deletes what it made."""

    def __init__(self, token):
        super().__init__()
        self.token = token
        self.subject = token.claims["sub"]

    def manage(self, method, path, body=None):
        answer = ask(method, f"/api/v1{path}", self.token, json=body)
        assert answer.is_success, (method, path, answer.status, answer.content)
        return answer.json

    def make(self, path, **fields):
        made = self.manage("POST", path, fields)
        self.callback(self._delete, f"{path}/{made['id']}")
        return made

    def connect(self, url, **fields):
        wanted = {"label": NAME, "slug": f"contract-{token_hex(6)}", "endpoint_url": url}
        wanted |= {"auth_method": "bearer", "auth_key_name": "Authorization"}
        made = self.make("/keys", credential=STORED_SECRET, **wanted | fields)
        return Service(made["id"], made["slug"])

    def key(self, *services, **fields):
        """Without a plan, which an older NyxID cannot make."""
        wanted = {"name": NAME, "scopes": "proxy", "expires_at": in_an_hour().isoformat()}
        made = self.make("/api-keys", **wanted | restricted_to(*services) | fields)
        return agent_keys.Minted(made["id"], Credential(made["full_key"]))

    def register_app(self, scope, redirect_uri):
        made = self.make(
            "/developer/oauth-clients",
            name=NAME,
            client_type="confidential",
            redirect_uris=[redirect_uri],
            allowed_scopes=scope.split(),
        )
        return App(made["id"], made["client_secret"])

    def consent(self, address, decision="allow"):
        """Do what NyxID's consent page does. Gives the query with which the browser returns."""
        asked = ask(
            "GET",
            httpx.URL(address).copy_set_param("prompt", "consent").raw_path.decode(),
            self.token,
            headers={"accept": "application/json"},
        )
        assert asked.json.get("error") == "consent_required", asked.content
        form = dict(httpx.URL(asked.json["consent_url"]).params) | {"decision": decision}
        decided = ask("POST", "/oauth/authorize/decision", self.token, data=form)
        assert decided.status == 302, decided.content
        return dict(httpx.URL(decided.headers["location"]).params)

    def _delete(self, path):
        answer = ask("DELETE", f"/api/v1{path}", self.token)
        assert answer.is_success or refusal(answer) == (404, 1003), (path, answer.content)


def restricted_to(*services):
    return {
        "allow_all_services": False,
        "allow_all_nodes": False,
        "allowed_service_ids": [service.id for service in services],
        "allowed_node_ids": [],
    }


def in_an_hour():
    return timezone.now() + timedelta(hours=1)


def proxy(credential, service, path="/x", method="GET", query="", **options):
    query = "&".join(filter(None, [f"_nyxid_via={service.id}", query]))
    return ask(method, f"/api/v1/proxy/s/{service.slug}{path}?{query}", credential, **options)
