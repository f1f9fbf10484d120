"""The doctor's findings and their printing. It reads no settings, since they may be broken."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from django.core.exceptions import ImproperlyConfigured

CREDENTIAL_VARIABLE = "AEVATAR_DOCTOR_CREDENTIAL"

_WIDTH = 100
_INDENT = " " * 8
# By shape, because NyxID may quote a credential and we may have cut that quotation short.
_CREDENTIALS = re.compile(r"\b(?:nyx_|nyxid_ag_)[0-9a-f]{4}\w*|\beyJ[\w.-]+")


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    WARN = "warn"
    FIX = "FIX"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    advice: str = ""


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def note(text: str, advice: str = "") -> Finding:
    return Finding(Level.NOTE, text, advice)


def warn(text: str, advice: str) -> Finding:
    return Finding(Level.WARN, text, advice)


def fix(text: str, advice: str) -> Finding:
    return Finding(Level.FIX, text, advice)


def redact(text: str, secret: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[hidden]", text) if secret else text


class Report:
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._counts = Counter[Level]()
        self._credential = ""

    def hide(self, credential: str) -> None:
        self._credential = credential

    def section(self, title: str, findings: Iterable[Finding]) -> bool:
        """Print a title and its findings as they arrive. Return True if none must be fixed."""
        self._write(title)
        before = self._counts[Level.FIX]
        try:
            for finding in findings:
                self._print(finding)
        except Exception as error:
            # Its message could quote anything.
            text = f"This check broke off with {type(error).__name__}."
            self._print(fix(text, "Fix anything above. If it still happens, report it as a bug."))
        return self._counts[Level.FIX] == before

    def summarize(self) -> int:
        """Print the totals and return the exit status."""
        to_fix, warnings = self._counts[Level.FIX], self._counts[Level.WARN]
        self._write(f"\n{to_fix or 'Nothing'} to fix, {warnings or 'nothing'} to look at.")
        return 1 if to_fix else 0

    def _print(self, finding: Finding) -> None:
        self._counts[finding.level] += 1
        self._write(self._wrapped(finding.text, f"  {finding.level:<6}"))
        if finding.advice:
            self._write(self._wrapped(f"-> {finding.advice}", _INDENT))

    def _wrapped(self, text: str, start: str) -> str:
        return textwrap.fill(
            _CREDENTIALS.sub("[hidden]", redact(text, self._credential)),
            _WIDTH,
            initial_indent=start,
            subsequent_indent=_INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )


def report_unloadable_settings(error: Exception) -> int:
    is_explained = isinstance(error, ImproperlyConfigured)
    text = str(error) if is_explained else f"Loading them failed with {type(error).__name__}."
    advice = (
        "Correct it and run this again: nothing else can be checked until the settings load. "
        "docs/reference/settings.md lists them."
    )
    report = Report(print)
    report.section("Settings", [fix(text, advice)])
    return report.summarize()
