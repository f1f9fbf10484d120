"""The connection to a gateway, in one scope."""

import ipaddress
import os
import time
from argparse import Namespace
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx

from workflows import limits
from workflows.command.output import Trouble
from workflows.language.problems import did_you_mean, quoted


class Refused(Trouble):
    """The gateway answered, and did nothing."""

    def __init__(self, status: int, refusal: dict[str, Any]) -> None:
        super().__init__(f"{refusal['message']} {refusal['next_action']} ({refusal['code']})")
        self.code: str = refusal["code"]
        # As opposed to the credential or the gateway, which would refuse the next one too.
        self.is_about_the_request = status in (400, 409, 413)
        self.details: dict[str, Any] = refusal.get("details") or {}


class NoAnswer(Trouble):
    """The gateway may or may not have acted."""


class Gateway:
    def __init__(self, options: Namespace) -> None:
        self.url = _checked_url(options.url, options.allow_http)
        self._wanted_scope = options.scope
        self._client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {_token(options.token_file)}"},
            timeout=limits.COMMAND_REQUEST_SECONDS,
            # A proxy would read the token of a plain request.
            trust_env=self.url.scheme == "https",
        )

    def close(self) -> None:
        self._client.close()

    @cached_property
    def scope(self) -> str:
        """The scope's route."""
        scopes, wanted = self.ask("GET", "/api/me").get("scopes"), self._wanted_scope
        if not isinstance(scopes, list):
            raise Trouble(f"{self.url} is not a gateway. Check --url or AEVATAR_URL.")
        by_id = [each for each in scopes if each["scope_id"] == wanted]
        found = (
            by_id or [each for each in scopes if each["name"] == wanted] if wanted else scopes[:1]
        )
        if len(found) != 1:
            listed = ", ".join(f"{each['scope_id']} ({quoted(each['name'])})" for each in scopes)
            raise Trouble(f"{quoted(wanted)} is not exactly one of your scopes: {listed}.")
        return f"/api/scopes/{found[0]['scope_id']}"

    @cached_property
    def workflows(self) -> list[dict[str, Any]]:
        return list(self.ask("GET", f"{self.scope}/workflow-names")["workflows"])

    def workflow(self, name: str) -> dict[str, Any]:
        found = [each for each in self.workflows if each["name"] == name]
        if not found:
            hint = did_you_mean(name, (each["name"] for each in self.workflows))
            raise Trouble(f"No workflow of the scope has the name {quoted(name)}. {hint}".strip())
        if len(found) > 1:
            listed = ", ".join(each["workflowId"] for each in found)
            raise Trouble(f"{len(found)} workflows have the name {quoted(name)}: {listed}.")
        return found[0]

    def compare(self, name: str, file: dict[str, Any]) -> dict[str, Any]:
        return self.ask("POST", f"{self.scope}/workflows:compare", {"name": name, **file})

    def ask(self, method: str, path: str, body: Any = None, key: str = "") -> dict[str, Any]:
        """Send a request, and again if it gets no answer. Every request here is safe to repeat."""
        may_have_acted = False
        for attempt in range(limits.COMMAND_TRIES):
            time.sleep(attempt / 2)
            try:
                headers = {"Idempotency-Key": key} if key else {}
                return _document(self._client.request(method, path, json=body, headers=headers))
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                why = f"{self.url} cannot be reached: {error}."
            except httpx.HTTPError as error:
                why, may_have_acted = f"{self.url} gave no answer: {error!r}.", True
            except NoAnswer as error:
                why, may_have_acted = str(error), True
            except Trouble as refusal:
                if may_have_acted:
                    raise NoAnswer(f"{why} Asked again, it said: {refusal}") from refusal
                raise
        raise (NoAnswer if may_have_acted else Trouble)(why)


def _document(response: httpx.Response) -> dict[str, Any]:
    try:
        document = response.json()
    except ValueError:
        document = None
    if isinstance(document, dict) and response.is_success:
        return document
    if isinstance(document, dict) and {"code", "message", "next_action"} <= document.keys():
        refusal = Refused(response.status_code, document)
        # A server's error may have come after its commit.
        raise NoAnswer(refusal) if response.is_server_error else refusal
    answered = f"{response.url} answered {response.status_code}, and not as a gateway does."
    if response.is_server_error:
        raise NoAnswer(answered)
    moved = (
        f" It points to {response.headers['Location']}." if response.has_redirect_location else ""
    )
    raise Trouble(f"{answered}{moved} Check --url or AEVATAR_URL.")


def _checked_url(text: str, allows_http: bool) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise Trouble("Give the gateway's URL as https://host, with no password or query.")
    if url.scheme == "http" and not (allows_http or _is_loopback(url.host)):
        raise Trouble(f"{url} would get your token unencrypted. Use https, or --allow-http.")
    return url


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _token(file: Path | None) -> str:
    try:
        token = (
            file.read_text("utf-8-sig", "replace") if file else os.environ.get("AEVATAR_KEY", "")
        )
    except OSError as error:
        # Its name is left out, in case the token itself was given.
        raise Trouble(f"The token file cannot be read: {error.strerror}.") from error
    if not (token := token.strip()):
        raise Trouble("Put an agent's token in AEVATAR_KEY, or in a file named by --token-file.")
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise Trouble("The token must be one word of ASCII, with nothing else beside it.")
    return token
