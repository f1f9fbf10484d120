"""Turns a provider's text into a label: one short line of plain words, with no markup."""

import html
import re
import unicodedata

from connected_services.limits import LABEL_CHARS

_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_TAG = re.compile(r"</?(?:a|b|br|code|div|em|i|li|p|span|strong|ul)\b[^<>]*>", re.IGNORECASE)
_APOSTROPHES = str.maketrans("\u2018\u2019", "''")
# Nothing here opens a tag, a link, a template or a code span.
_PUNCTUATION = frozenset("_./:-',()&+%?\u3001\u3002\uff0c")
_SPACE_BEFORE_MARK = re.compile(r" (?=[.,:?)](?: |$))|(?<=\() ")
_SENTENCE_END = re.compile(r"(?<=\w\w\w)\.(?= )|\u3002")
_WORD_BREAK = re.compile(r"[_./-]+|(?<=[a-z0-9])(?=[A-Z])")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*")


def plain(text: str) -> str:
    """Keep the words and the punctuation of ordinary prose."""
    text = _TAG.sub(" ", _LINK.sub(r"\1", html.unescape(text))).translate(_APOSTROPHES)
    kept = "".join(char if _is_prose(char) else " " for char in text)
    line = _SPACE_BEFORE_MARK.sub("", " ".join(kept.split()))
    return line if any(map(str.isalnum, line)) else ""


def spelt_out(label: str) -> str:
    """Write a programmer's name, such as `issueGetLabels`, as words. Leave prose as it is."""
    if not _NAME.fullmatch(label):
        return label
    words = filter(None, _WORD_BREAK.split(label))
    line = " ".join(word.lower() if word.istitle() else word for word in words)
    return line[0].upper() + line[1:]


def shortened(label: str) -> str:
    """Fit a label to its limit, at the end of a sentence or else of a word."""
    if len(label) <= LABEL_CHARS:
        return label
    if ends := [end.start() for end in _SENTENCE_END.finditer(label[: LABEL_CHARS + 1])]:
        return label[: ends[-1]] or label[:LABEL_CHARS]
    words = label[:LABEL_CHARS].rpartition(" ")[0].rstrip(",:(- ")
    # Some scripts have few spaces, or none.
    return (words if len(words) > LABEL_CHARS // 2 else label[: LABEL_CHARS - 1]) + "…"


def _is_prose(char: str) -> bool:
    # Many scripts write their vowels as marks. Variation selectors are marks too, and unseen.
    is_mark = unicodedata.category(char) in ("Mn", "Mc")
    if is_mark:
        return "VARIATION" not in unicodedata.name(char, "VARIATION")
    return char.isalnum() or char in _PUNCTUATION
