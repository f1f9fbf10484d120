"""Splitting text and identifiers into terms."""

import re
from collections.abc import Iterable

from Stemmer import Stemmer

from agent_tools.services.ranking.english import PRONOUNS, STOP_WORDS

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")
# Nearly all of a catalog is like this, and needs none of the slower patterns.
_PLAIN = re.compile(r"[A-Z]?[a-z0-9_-]+")
# These scripts put no spaces between words, so pairs of characters stand in for them.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2,}")
_IGNORED = STOP_WORDS - PRONOUNS

Terms = frozenset[str]
NO_TERMS: Terms = frozenset()


def split(text: str) -> list[str]:
    if _PLAIN.fullmatch(text):
        return text.lower().replace("_", " ").replace("-", " ").split()
    pairs = [run[i : i + 2] for run in _UNSPACED.findall(text) for i in range(len(run) - 1)]
    return _WORD.findall(_HUMP.sub(" ", _UNSPACED.sub(" ", text)).casefold()) + pairs


class Vocabulary(dict[str, Terms]):
    """Maps any text to its stemmed terms, with a cache that lasts for one search."""

    def __init__(self) -> None:
        self._stem_words = Stemmer("english").stemWords

    def __missing__(self, text: str) -> Terms:
        words = [word for word in split(text) if word not in _IGNORED]
        terms = self[text] = frozenset(self._stem_words(words))
        return terms

    def of_all(self, texts: Iterable[str], besides: Terms = NO_TERMS) -> Terms:
        return besides.union(*map(self.__getitem__, texts))
