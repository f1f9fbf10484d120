"""Labelled queries, the searches that answer them, and their recall."""

import json
import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nyxid_sandbox.documents import read_document
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.services_file import MAX_OPENAPI_BYTES
from tests.support.client import Api

RESTBENCH_DESCRIPTION, RESTBENCH_QUERIES = "tmdb-openapi.json", "tmdb-queries.json"
DEPTH = 10

Search = Callable[[str], list[str]]


@dataclass(frozen=True)
class Case:
    query: str
    needed: frozenset[str]


def route(text: str) -> str:
    """Labels have stray spaces, and do not always name a placeholder as the description does."""
    return re.sub(r"\{[^}]*\}", "{}", " ".join(text.split()))


def read_description(path: Path) -> Any:
    try:
        return read_document(path, MAX_OPENAPI_BYTES)
    except SetupError as error:
        raise SystemExit(f"{path}: {error}") from error


def read_cases(path: Path) -> list[Case]:
    try:
        cases = [
            Case(each["query"], frozenset(map(route, each["solution"])))
            for each in json.loads(path.read_bytes())
        ]
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path}: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise SystemExit(f"{path}: expected a list of {{query, solution: [route]}}") from error
    if len(cases) < 2 or not all(case.needed for case in cases):
        raise SystemExit(f"{path}: expected two queries or more, each with a solution")
    return cases


def recall(cases: list[Case], answers: dict[str, list[str]], top: int) -> float:
    """The share of a query's operations that are among the first `top`, averaged over queries."""
    return statistics.mean(
        len(case.needed.intersection(answers[case.query][:top])) / len(case.needed)
        for case in cases
    )


def gateway_search(api: Api) -> Search:
    def search(query: str) -> list[str]:
        page = api.tool("search_operations", {"query": query, "limit": DEPTH}).raise_for_status()
        return [route(f"{each['method']} {each['path']}") for each in page.json()["operations"]]

    return search


def plain_bm25(texts: dict[str, str], saturation: float = 1.5, penalty: float = 0.75) -> Search:
    """The peer: Okapi BM25 over each route's text, in lower-case words."""
    documents = {name: Counter(_words(text)) for name, text in texts.items()}
    average = statistics.mean(document.total() for document in documents.values())
    holders = Counter(word for document in documents.values() for word in document)

    def score(document: Counter[str], words: list[str]) -> float:
        damping = saturation * (1 - penalty + penalty * document.total() / average)
        return sum(
            math.log(1 + (len(documents) - holders[word] + 0.5) / (holders[word] + 0.5))
            * document[word]
            / (document[word] + damping)
            for word in words
        )

    def search(query: str) -> list[str]:
        words = _words(query)
        best = sorted(documents, key=lambda name: -score(documents[name], words))
        return list(map(route, best[:DEPTH]))

    return search


def published_texts(endpoints: Iterable[dict[str, Any]]) -> dict[str, str]:
    return {
        f"{each['method']} {each['path']}": f"{each['path']} {each['description'] or ''}"
        for each in endpoints
    }


def summaries(texts: dict[str, str]) -> dict[str, str]:
    """Without the long description, which NyxID puts after the summary and a blank line."""
    return {name: text.partition("\n\n")[0] for name, text in texts.items()}


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())
