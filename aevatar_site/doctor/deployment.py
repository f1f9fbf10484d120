"""Checks of NyxID that need no credential: its issuer, keys, clock, version and sign-in."""

from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from aevatar_site.doctor import symptoms
from aevatar_site.doctor.configuration import is_local
from aevatar_site.doctor.report import Finding, fix, note, ok, warn
from aevatar_site.doctor.symptoms import POINT_AT_API, redact_url
from connected_services.callers.caller import FIRST_PARTY
from connected_services.nyxid import versions
from connected_services.nyxid.identity import DISCOVERY, JWKS, read_issuer
from connected_services.nyxid.transport import Answer
from connected_services.sign_in import oidc
from foundation.refusals import Refusal

# Seconds. The Date header is rounded down to one.
_NOTICEABLE_SKEW = 5
_HARMFUL_SKEW = 60
_SIGN_IN_NEEDS = {
    "code_challenge_methods_supported": ["S256"],
    "token_endpoint_auth_methods_supported": ["client_secret_post"],
    # NyxID grants `proxy` without listing it here.
    "scopes_supported": [scope for scope in oidc.SCOPE.split() if scope != "proxy"],
}
# As seen on 0.7.1. Which release mended each is known only for the first.
_WHEN_OLDER = (
    "An Agent Key cannot list services, so it can make no call. Use an access token.",
    "Its catalog may lack contract 1.0. Then there is no search and no typed call, only delegated "
    "calls and authored requests.",
    "It may be unable to plan a key's scope. Then no schedule can get a key for its services.",
    "Its tokens may not name their app. Then all of a person's apps are one caller here.",
    "It may drop Idempotency-Key. Then a service cannot tell a write from its repeat.",
)


class Deployment:
    def __init__(self) -> None:
        # Set once the address has shown itself to be an issuer with signing keys.
        self.discovery: dict[str, Any] | None = None

    def check(self) -> Iterator[Finding]:
        if problem := _check_url():
            yield problem
            return
        answer = _public_document(DISCOVERY.path)
        if isinstance(answer, Finding):
            yield answer
            return
        clock = _check_clock(answer)
        if isinstance(keys := _public_document(JWKS.path), Finding):
            yield keys
            return
        try:
            issuer = read_issuer()
        except Refusal as refusal:
            yield fix(refusal.message, POINT_AT_API)
            return
        self.discovery = answer.json
        yield ok(f"{redact_url(settings.NYXID_URL)} answers. Signing keys: {len(issuer.keys)}.")
        if issuer.name.rstrip("/") != settings.NYXID_URL:
            yield warn(
                f"It calls itself {redact_url(issuer.name)}, which is not NYXID_URL. A token "
                "counts only if it names that issuer, and one of the two as its audience.",
                "Unless you reach NyxID by an internal address on purpose, set NYXID_URL to the "
                "issuer, or correct NyxID's own base URL. Checking an access token settles it.",
            )
        yield clock
        version = versions.read()
        yield from _check_version(version)
        yield from _check_trusted_clients(version)

    def check_sign_in(self) -> Iterator[Finding]:
        register = (
            f"a confidential OAuth client in NyxID with the redirect URI {oidc.redirect_uri()} "
            f"and the scopes `{oidc.SCOPE}`"
        )
        match oidc.missing_settings():
            case [_, _]:
                yield warn(
                    "Sign-in is not set up, so nobody can open the pages. Only a token that "
                    "AEVATAR_TRUSTED_CLIENTS trusts can approve a call.",
                    f"Register {register}. Then set NYXID_CLIENT_ID and NYXID_CLIENT_SECRET.",
                )
                return
            case [name]:
                yield fix(f"{name} is not set, so nobody can sign in.", f"Take it from {register}.")
                return
        if (
            is_local(settings.PUBLIC_URL)
            and settings.NYXID_URL
            and not is_local(settings.NYXID_URL)
        ):
            yield warn(
                f"After signing in, people are sent to {settings.PUBLIC_URL}.",
                "Set AEVATAR_PUBLIC_URL to the address that they open.",
            )
        if self.discovery is not None:
            yield from _check_sign_in_support(self.discovery)
        yield note("Only signing in can try the client's id and secret.", f"It must be {register}.")


def _check_url() -> Finding | None:
    parts = urlsplit(settings.NYXID_URL)
    if not settings.NYXID_URL:
        return fix(
            "NYXID_URL is not set.",
            "Set it to NyxID's address. To check `aevatar serve --sandbox`, use the sandbox's.",
        )
    if parts.query or parts.fragment or "@" in parts.netloc:
        return fix("NYXID_URL holds a user name, a query or a fragment.", "Leave those out.")
    if parts.path.endswith("/api/v1"):
        base = settings.NYXID_URL.removesuffix("/api/v1")
        return fix("NYXID_URL ends in /api/v1, which the gateway adds.", f"Set NYXID_URL={base}")
    return None


def _public_document(path: str) -> Answer | Finding:
    answer = symptoms.fetch(path)
    if isinstance(answer, Finding):
        return answer
    return symptoms.diagnose(path, answer, POINT_AT_API) or answer


def _check_version(version: versions.Version | None) -> Iterator[Finding]:
    needed = f"Everything works from {versions.OLDEST_COMPLETE}."
    if version is None:
        yield note(f"GET /health does not give its version. {needed}")
    elif version >= versions.OLDEST_COMPLETE:
        yield ok(f"It is version {version}.")
    else:
        yield warn(f"It is version {version}. {needed}", "Upgrade it, or do without what follows.")
        yield from map(note, _WHEN_OLDER)


def _check_trusted_clients(version: versions.Version | None) -> Iterator[Finding]:
    is_older = version is not None and version < versions.OLDEST_COMPLETE
    remove = f"Take `{FIRST_PARTY}` out of AEVATAR_TRUSTED_CLIENTS, and decide in the browser."
    if FIRST_PARTY in settings.TRUSTED_CLIENTS:
        trusts = f"AEVATAR_TRUSTED_CLIENTS has `{FIRST_PARTY}`"
        harm = "every app that a person signs in to can decide their approvals"
        if is_older:
            yield fix(f"{trusts}, and this NyxID's tokens may name no client, so {harm}.", remove)
        elif version is None:
            yield warn(f"{trusts}. If this NyxID's tokens name no client, {harm}.", remove)
        else:
            yield note(f"{trusts}, so an agent that holds such a token can approve its own calls.")
    if is_older and settings.TRUSTED_CLIENTS - {FIRST_PARTY}:
        yield warn(
            "This NyxID's tokens may name no client, so the clients in AEVATAR_TRUSTED_CLIENTS "
            "may never be recognised.",
            "Upgrade NyxID, or decide in the browser.",
        )


def _check_clock(answer: Answer) -> Finding:
    try:
        ahead = (
            timezone.now() - parsedate_to_datetime(answer.headers.get("date", ""))
        ).total_seconds()
    except (OverflowError, TypeError, ValueError):
        return note("It does not tell the time, so the clocks were not compared.")
    if abs(ahead) <= _NOTICEABLE_SKEW:
        return ok("Its clock agrees with this host's.")
    how, harm = ("ahead of", "early") if ahead > 0 else ("behind", "late")
    return (fix if abs(ahead) > _HARMFUL_SKEW else warn)(
        f"This host's clock is {abs(ahead):.0f} s {how} NyxID's, so tokens expire {harm} here.",
        "Keep both clocks right with NTP.",
    )


def _check_sign_in_support(discovery: dict[str, Any]) -> Iterator[Finding]:
    if not isinstance(discovery.get("authorization_endpoint"), str):
        yield fix("NyxID names no authorization_endpoint.", symptoms.OTHER_VERSION)
        return
    unlisted = [
        f"{value} in {name}"
        for name, needed in _SIGN_IN_NEEDS.items()
        if isinstance(discovery.get(name), list)
        for value in needed
        if value not in discovery[name]
    ]
    if unlisted:
        yield warn(f"NyxID does not list {', '.join(unlisted)}.", "Try signing in: it may fail.")
    else:
        yield ok("NyxID offers what sign-in needs.")
