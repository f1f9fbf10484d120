"""Splitting text and identifiers into terms."""

import re
import string
from collections.abc import Iterable

from Stemmer import Stemmer

from agent_tools.services.ranking.english import PRONOUNS, STOP_WORDS

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")
# Nearly all of a catalog is like this, and needs none of the slower patterns.
_PLAIN = re.compile(r"[A-Z]?[a-z0-9_-]+")
_PUNCTUATION_TO_SPACES = bytes.maketrans(
    string.punctuation.encode(), b" " * len(string.punctuation)
)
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
        # Without the stemmer's own cache, which would only repeat this one.
        self._stem_words = Stemmer("english", 0).stemWords

    def __missing__(self, text: str) -> Terms:
        words = [word for word in split(text) if word not in _IGNORED]
        terms = self[text] = frozenset(self._stem_words(words))
        return terms

    def of_all(self, texts: Iterable[str], besides: Terms = NO_TERMS) -> Terms:
        return besides.union(*map(self.__getitem__, texts))

    def of_prose(self, text: str, besides: Terms = NO_TERMS) -> Terms:
        """Return the terms of a long text. Its words recur in other texts, once they are bare."""
        bare = text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACES).decode()
        return self.of_all(bare.split(), besides)
