"""An MCP host's side of signing in, one request at a time."""

import html
import re
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.support.client import Api
from tests.support.mcp import message

CALLBACK = "http://127.0.0.1:33418/callback"


class OAuthHost(Api):
    def __init__(self, url):
        super().__init__(url=url)
        self.url, self.client_id, self.verifier = url, None, secrets.token_urlsafe(48)

    def try_to_register(self, **metadata):
        metadata = {"client_name": "Editor", "redirect_uris": [CALLBACK], **metadata}
        return self.post("/oauth/register", json=metadata)

    def register(self, **metadata):
        self.registration = self.try_to_register(**metadata).raise_for_status().json()
        self.client_id = self.registration["client_id"]
        return self

    def consent_page(self, **changes):
        asked = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "state": "a b&c",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
            "resource": f"{self.url}/mcp",
        }
        return f"/oauth/authorize?{urlencode(_given(asked | changes), doseq=True)}"

    def get_code(self, visitor, *services, agent=None, **changes):
        return answer_in(allow(visitor, self.consent_page(**changes), *services, agent=agent))[
            "code"
        ]

    def exchange(self, code, /, **changes):
        proof = {"code": code, "redirect_uri": CALLBACK, "code_verifier": self.verifier}
        return self.post_form("token", **{"grant_type": "authorization_code", **proof, **changes})

    def sign_in(self, visitor, *services, **options):
        return self.exchange(self.get_code(visitor, *services, **options)).raise_for_status().json()

    def refresh(self, tokens, **changes):
        proof = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.post_form("token", **proof | changes)

    def post_form(self, endpoint, auth=None, **fields):
        fields = _given({"client_id": self.client_id, **fields})
        return self.post(f"/oauth/{endpoint}", data=fields, auth=auth)

    def use(self, tokens, path="/mcp", body=None):
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        return self.post(path, json=body or message("tools/list"), headers=headers)


def consent_form(visitor, page, *services, agent=None):
    """What a browser sends when a person ticks these services, or chooses this agent."""
    text = visitor.read_page(page)
    inputs = re.findall(r'<input type="(\w+)" name="(\w+)" value="([^"]*)"([^>]*)>', text)
    form = {
        name: html.unescape(value)
        for kind, name, value, rest in inputs
        if kind != "radio" or "checked" in rest
    }
    return form | {"services": [each.id for each in services]} | _given({"agent": agent})


def allow(visitor, page, *services, agent=None):
    """Press Allow, and return where the browser is sent."""
    return sent_to(visitor.submit(page, **consent_form(visitor, page, *services, agent=agent)))


def sent_to(response):
    return response.raise_for_status().headers["Refresh"].removeprefix("0; url=")


def answer_in(url):
    return dict(parse_qsl(urlsplit(url).query))


def oauth_error(response):
    return response.status_code, response.json().get("error")


def _given(values):
    return {name: value for name, value in values.items() if value is not None}
