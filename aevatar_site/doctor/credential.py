"""Checks of what NyxID lets one credential read, made with the gateway's own parsers.

Every request is a GET of one of NyxID's own routes. Nothing goes to the proxy, and a delegation
token is not refreshed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import jwt
from django.conf import settings

from aevatar_site.doctor import symptoms
from aevatar_site.doctor.report import Finding, Level, fix, note, ok, warn
from aevatar_site.doctor.symptoms import OTHER_VERSION, redact_url
from connected_services import limits
from connected_services.callers import bearer
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid import ornn, records
from connected_services.nyxid.catalog import CONFIG, read_catalog
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.credentials import CredentialKind as Kind
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.identity import USERINFO
from connected_services.nyxid.inventory import KEYS, Inventory, read_inventory
from connected_services.nyxid.public_catalog import PUBLIC_CATALOG, read_public_catalog
from connected_services.nyxid.routes import read_routes
from connected_services.nyxid.sources import GET_PROXY_SCOPE
from foundation.refusals import Refusal
from foundation.text import one_line

_SCHEDULED_KEY = 9009
_GET_ANOTHER = "Copy a current Agent Key or access token from this NyxID, whole."
_NO_PROXY_SCOPE = fix("It lacks the scope `proxy`.", GET_PROXY_SCOPE)
_ROUTE_ABSENT = "Upgrade NyxID, or have the proxy in front of it pass this route on."
_KINDS = {
    Kind.API_KEY: "an Agent Key",
    Kind.ACCESS_TOKEN: "an access token",
    Kind.DELEGATION: "a delegation token",
    Kind.RELAY: "a relay token",
    Kind.SERVICE_ACCOUNT: "a service account's token",
}
_KEYS_AND_PEOPLE = (Kind.API_KEY, Kind.ACCESS_TOKEN)


@dataclass(frozen=True)
class Feature:
    name: str
    path: str
    # The kinds that NyxID always admits. Any other is expected to be refused.
    kinds: tuple[Kind, ...]
    when_broken: Level


_CALLS = Feature("Calls", KEYS.path, _KEYS_AND_PEOPLE, Level.FIX)
_TYPED = Feature("Search and typed calls", CONFIG.path, _KEYS_AND_PEOPLE, Level.FIX)
_EXTRAS: dict[Feature, Callable[[Credential], object]] = {
    Feature(name, path, kinds, Level.WARN): read
    for name, path, kinds, read in (
        (
            "Suggesting services to connect",
            PUBLIC_CATALOG.path,
            _KEYS_AND_PEOPLE,
            read_public_catalog,
        ),
        ("Checking routes for code steps", "/api/v1/user-services", _KEYS_AND_PEOPLE, read_routes),
        (
            "NyxID's own approvals",
            "/api/v1/approvals/service-configs",
            (Kind.ACCESS_TOKEN,),
            records.read_approval_configs,
        ),
        ("Keys for schedules", "/api/v1/api-keys", (Kind.ACCESS_TOKEN,), records.read_agent_keys),
    )
}


def cleaned(pasted: str) -> str:
    """Strip whitespace, quotes and an `Authorization: Bearer` prefix from a pasted credential."""
    return re.sub(r"(?i)^(authorization: *)?bearer +", "", pasted.strip("\ufeff \t\r\n\"'"))


def check(secret: str) -> Iterator[Finding]:
    credential = Credential(secret)
    if not (bearer.SECRET.fullmatch(secret) and _is_readable(credential)):
        yield fix("This is neither a NyxID key nor a token. It was not sent.", _GET_ANOTHER)
        return
    try:
        caller = bearer.identify_caller(credential)
    except Refusal as refusal:
        yield _diagnose_identity(credential, refusal)
        return
    role = "It may decide approvals." if caller.is_person else "It cannot decide approvals."
    yield ok(f"It is {_KINDS[credential.kind]} of the subject {caller.subject}. {role}")
    if credential.lacks_proxy_scope:
        yield _NO_PROXY_SCOPE

    try:
        inventory = read_inventory(credential)
    except Refusal as refusal:
        yield _diagnose(_CALLS, credential, refusal)
        return
    yield from _check_services(inventory)
    if not credential.lacks_proxy_scope:
        yield from _check_operations(credential, inventory)
    for feature, read in _EXTRAS.items():
        try:
            read(credential)
            yield ok(f"{feature.name}: GET {feature.path} is understood.")
        except Refusal as refusal:
            yield _diagnose(feature, credential, refusal)
    yield note("No service was called, so NyxID's proxy is untried.", "Make one read through it.")


def _is_readable(credential: Credential) -> bool:
    try:
        return credential.is_key or bool(credential.claims)
    except jwt.PyJWTError:
        return False


def _diagnose_identity(credential: Credential, refusal: Refusal) -> Finding:
    if credential.is_key:
        lookup = Feature("Finding the key's owner", USERINFO.path, (Kind.API_KEY,), Level.FIX)
        return _diagnose(lookup, credential, refusal)
    text = refusal.message
    match refusal.__cause__:
        case jwt.ExpiredSignatureError():
            return fix("The token has expired.", "Get a new one. They last 15 minutes or less.")
        case jwt.InvalidIssuerError():
            issuer = redact_url(str(credential.claims.get("iss")))
            advice = "NyxID must put the issuer of its discovery document in its tokens."
            return fix(f"The token's issuer, {issuer}, is not the one that NyxID names.", advice)
        case jwt.InvalidAudienceError():
            audience = redact_url(str(credential.claims.get("aud")))
            text = (
                f"The token is meant for {audience}, and not for {redact_url(settings.NYXID_URL)}."
            )
            return fix(text, "If that is this NyxID's own address, set NYXID_URL to it.")
    return fix(one_line(text, limits.MESSAGE_CHARS), _GET_ANOTHER)


def _check_services(inventory: Inventory) -> Iterator[Finding]:
    listed, ready = len(inventory.listings), len(inventory.ready)
    if inventory.unreadable:
        count = inventory.unreadable[0].count
        text = f"Services that NyxID lists without a usable id, slug or owner: {count}."
        yield (warn if listed else fix)(text, OTHER_VERSION)
    if listed:
        text = f"Calls: {ready} of {listed} listed services can be used."
        yield ok(text) if ready else warn(text, "Make at least one of them ready.")
    elif not inventory.unreadable:
        empty = inventory.why_empty()
        yield warn(empty.message, empty.next_action)
    yield from _notes([row.diagnostic() for row in inventory.listings if row.obstacle])
    if not any(ornn.SLUG in (each.catalog_slug, each.service_slug) for each in inventory.ready):
        yield note(f"Skills cannot be loaded: {ornn.SLUG} is not among the usable services.")


def _check_operations(credential: Credential, inventory: Inventory) -> Iterator[Finding]:
    try:
        catalog = read_catalog(credential)
    except Refusal as refusal:
        yield _diagnose(_TYPED, credential, refusal)
        return
    admitted, left_out = 0, []
    for instance in inventory.ready:
        operations, diagnostics = catalog.operations(instance)
        admitted += len(operations)
        left_out += diagnostics
    yield ok(f"{_TYPED.name}: {admitted} operations are understood.")
    yield from _notes(left_out)


def _notes(diagnostics: list[Diagnostic]) -> Iterator[Finding]:
    for each in diagnostics[: limits.DIAGNOSTICS]:
        yield note(each.message, each.next_action)
    if rest := diagnostics[limits.DIAGNOSTICS :]:
        yield note(f"There are {len(rest)} more like these.")


def _diagnose(feature: Feature, credential: Credential, refusal: Refusal) -> Finding:
    """Diagnose a failed read by repeating the request and inspecting NyxID's raw response."""
    # The refusal's own message is written for an agent, not an operator.
    answer = symptoms.fetch(feature.path, credential)
    if isinstance(answer, Finding):
        found = answer
    elif (error := envelope(answer)) and answer.status == 401:
        found = fix(f"NyxID does not accept this credential ({error.message}).", _GET_ANOTHER)
    elif error and answer.status == 403:
        if error.code == _SCHEDULED_KEY:
            return fix("It is a scheduled key, which the gateway cannot use.", _GET_ANOTHER)
        if "scope for proxy access" in error.message:
            return _NO_PROXY_SCOPE
        if credential.kind not in feature.kinds:
            text = f"{feature.name}: NyxID does not offer this to {_KINDS[credential.kind]}."
            return fix(text, KEYS.when_denied) if feature is _CALLS else note(text)
        found = fix(
            f"NyxID refuses GET {feature.path} to {_KINDS[credential.kind]} ({error.message}).",
            "Older versions of NyxID do. Upgrade it, or use a first-party access token.",
        )
    else:
        is_shape = "cannot be used" in refusal.message
        unexplained = fix(refusal.message, OTHER_VERSION if is_shape else "Run this again.")
        found = symptoms.diagnose(feature.path, answer, _ROUTE_ABSENT) or unexplained
    return Finding(feature.when_broken, f"{feature.name}: {found.text}", found.advice)
