"""Checks for settings that load but are probably mistakes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

from aevatar_site.doctor.report import CREDENTIAL_VARIABLE, Finding, fix, note, ok, warn
from aevatar_site.settings import environment

_MIN_SIMILARITY = 0.88


def check() -> Iterator[Finding]:
    yield ok(f"The settings load. The data folder is {settings.DATA_DIR}.")
    if not os.access(settings.DATA_DIR, os.W_OK):
        yield fix(
            "This user cannot write to the data folder.",
            "Run the gateway as the folder's owner, or change AEVATAR_DATA_DIR.",
        )
    yield from _misspelt_variables()
    for name, url in (
        ("NYXID_URL", settings.NYXID_URL),
        ("AEVATAR_PUBLIC_URL", settings.PUBLIC_URL),
    ):
        if url.startswith("http://") and not is_local(url):
            yield warn(
                f"{name} is plain http, so credentials cross the network unencrypted.",
                "Use an https address.",
            )
    for problem in checks.run_checks(include_deployment_checks=_is_behind_tls()):
        if problem.level >= checks.WARNING and not problem.is_silenced():
            finding = fix if problem.is_serious() else warn
            yield finding(f"{problem.id}: {problem.msg}", problem.hint or "See `aevatar check`.")
    if not settings.OPERATORS:
        yield note(
            "Nobody is an operator, so nobody can edit the site's rules or name approvers.",
            "Put your NyxID subject in AEVATAR_OPERATORS. The credential check shows it.",
        )


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _is_behind_tls() -> bool:
    return bool(settings.PUBLIC_URL.startswith("https://"))


def _misspelt_variables() -> Iterator[Finding]:
    known = environment.NAMES_READ | {CREDENTIAL_VARIABLE}
    unset = known - os.environ.keys()
    for name in sorted(os.environ.keys() - known):
        guesses = (name.upper(), name.upper().removeprefix("AEVATAR_"))
        meant = [
            match
            for each in guesses
            for match in get_close_matches(each, unset, 1, _MIN_SIMILARITY)
        ]
        if meant:
            yield warn(f"{name} is set, and is no setting.", f"Did you mean {meant[0]}?")
