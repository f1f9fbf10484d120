"""Ranking operations against a query: BM25 over what the catalog says of each."""

import math
import re
from collections import Counter
from functools import lru_cache

import snowballstemmer

from connected_services.proto.contracts_pb2 import Operation, ServiceInstance

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]+")
# These scripts put no spaces between words, so pairs of characters stand in for them.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2,}")
_SATURATION, _LENGTH_PENALTY = 1.2, 0.6
# What people call each method, whatever the API.
_VERBS = {
    "GET": "get list read show find fetch",
    "POST": "post create add new send",
    "PUT": "put update replace set",
    "PATCH": "patch update edit change",
    "DELETE": "delete remove",
}

Candidate = tuple[ServiceInstance, Operation]


def rank(query: str, candidates: list[Candidate]) -> list[Candidate]:
    """Best first, leaving out whatever shares no word with the query."""
    wanted = set(terms(query))
    documents = [_weighted_terms(*candidate) for candidate in candidates]
    average_length = sum(document.total() for document in documents) / max(len(documents), 1)
    holders = Counter(term for document in documents for term in wanted & document.keys())
    rarity = {
        term: math.log(1 + (len(documents) - count + 0.5) / (count + 0.5))
        for term, count in holders.items()
    }

    def score(document: Counter[str]) -> float:
        relative_length = document.total() / max(average_length, 1)
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_length)
        return sum(idf * document[t] / (document[t] + damping) for t, idf in rarity.items())

    scored = sorted(zip(map(score, documents), candidates, strict=True), key=lambda pair: -pair[0])
    return [candidate for points, candidate in scored if points > 0]


def terms(text: str) -> list[str]:
    pairs = [run[i : i + 2] for run in _UNSPACED.findall(text) for i in range(len(run) - 1)]
    return [_stem(word.casefold()) for word in _WORD.findall(_UNSPACED.sub(" ", text))] + pairs


def _weighted_terms(instance: ServiceInstance, operation: Operation) -> Counter[str]:
    titles = terms(f"{operation.name} {operation.path}")
    details = [
        operation.description,
        _VERBS.get(operation.method, ""),
        instance.label,
        instance.service_name,
        *(parameter.name for parameter in operation.parameters),
    ]
    return Counter(2 * titles + terms(" ".join(details)))


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
