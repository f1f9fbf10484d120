"""Compiles and searches with an author's regular expression, within time and size limits."""

import re

import regex

from workflows.language import limits
from workflows.language.problems import StepError, quoted

# A repeat that has a minimum, with the character before it. Verbose patterns may space it out.
_REPEAT = re.compile(r"(?<=(.))(?:\+|\{([\d\s#]+))", re.DOTALL)
_VERBOSE = re.compile(r"\(\?\w*x")
# Recursion and full case folding, which .NET lacks, and whose memory has no bound.
_BARRED = re.compile(r"(?<!\\)(?:\\\\)*\(\?(?:R|[+-]?[0-9]|&|P[>&]|\w*[fV])")


def error_in(pattern: str) -> str:
    """Return why the pattern cannot be used, or "" if it can."""
    if not pattern:
        return "pattern is missing"
    if len(pattern) > limits.PATTERN_CHARS:
        return f"pattern is longer than {limits.PATTERN_CHARS:,} characters"
    is_verbose = bool(_VERBOSE.search(pattern))
    if barred := _BARRED.search("".join(pattern.split()) if is_verbose else pattern):
        return f"pattern uses {quoted(barred[0])}, which is not supported"
    if _unrolled_length(pattern, is_verbose) > limits.PATTERN_UNROLLED_CHARS:
        return "pattern repeats too much; use smaller counts, or fewer repeated groups"
    try:
        _compile(pattern)
    # The library lets some malformed patterns escape as KeyError, ValueError and the like.
    except Exception as error:
        return f"pattern is invalid: {quoted(str(error))}"
    return ""


def is_found(pattern: str, text: str) -> bool:
    try:
        return bool(_compile(pattern).search(text, timeout=limits.PATTERN_SECONDS, concurrent=True))
    except (TimeoutError, MemoryError) as error:
        limit = limits.PATTERN_SECONDS
        raise StepError(f"the pattern could not be searched for within {limit} s") from error


def _compile(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, cache_pattern=False)


def _unrolled_length(pattern: str, is_verbose: bool) -> int:
    """Return an upper bound on the compiled size. No timeout covers compiling."""
    of_groups = of_one_character = 1
    for before, count in _REPEAT.findall(pattern):
        if "#" in count:
            return limits.PATTERN_UNROLLED_CHARS + 1
        copies = int("".join(count.split()) or 1) + 1
        if before == ")" or (is_verbose and before.isspace()):
            of_groups *= copies
        else:
            of_one_character += copies
    return (len(pattern) + of_one_character) * of_groups
