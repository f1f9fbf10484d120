"""Putting matches in order, so that the first few cover every step of a task."""

import math
import re
from collections import deque
from collections.abc import Iterable

from agent_tools import limits
from agent_tools.services.ranking.documents import Document, read_documents
from agent_tools.services.ranking.english import Action
from agent_tools.services.ranking.query import read_queries
from agent_tools.services.ranking.relevance import UNNAMED_SERVICE, Match, Relevance
from agent_tools.services.ranking.suppliers import Suppliers
from agent_tools.services.ranking.words import Vocabulary
from connected_services.nyxid.entries import Entry
from connected_services.proto.contracts_pb2 import ServiceInstance

Services = list[tuple[ServiceInstance, list[Entry]]]

# What a term is still worth each time that an earlier place has answered it.
ALREADY_ANSWERED = 0.9
# The share of an operation's score that passes to what supplies its id.
SEARCH_FOR_A_NAME = 1.0
SUPPLIER = 0.5
# And of that, what passes from a search to reading the thing that it finds.
FOLLOWER = 0.6


def rank(text: str, services: Services, user_request: str = "", hint: str = "") -> list[Entry]:
    """Return the entries that match the query or supply ids for a top match, best first.

    A query is for one step, and the user's request for the whole task, so they take turns.
    """
    vocabulary = Vocabulary()
    documents = [each for service in services for each in read_documents(*service, vocabulary)]
    queries = read_queries(text, user_request, hint, vocabulary, documents)
    relevances = [Relevance(query, documents, vocabulary) for query in queries]
    suppliers = Suppliers(documents, vocabulary)
    orders = [_order(relevance, documents, suppliers) for relevance in relevances]
    exact, fit = _exact_matches(text, documents), relevances[0].service_fit
    if user_request or hint:
        # A model's guess at a name, such as create_issue, may be another service's.
        exact = [document for document in exact if fit[document.service] == 1]
    # An exact name is the first query's turn.
    ranked = _in_turns(exact, [*orders[1:], orders[0]] if exact else orders)
    # A small model may call whatever is on the page, so what would do harm comes last.
    ranked.sort(key=lambda document: fit[document.service] == UNNAMED_SERVICE)
    if user_request and not queries[-1].may_delete:
        ranked.sort(key=lambda document: Action.DELETE in document.actions)
    return [document.entry for document in exact + ranked]


def _in_turns(placed: list[Document], orders: list[list[Document]]) -> list[Document]:
    """Let each order in turn give its best document that has no place yet."""
    seen, ranked, waiting = set(placed), [], deque(map(iter, orders))
    while waiting:
        order = waiting.popleft()
        if document := next((each for each in order if each not in seen), None):
            seen.add(document)
            ranked.append(document)
            waiting.append(order)
    return ranked


def _order(relevance: Relevance, documents: list[Document], suppliers: Suppliers) -> list[Document]:
    matches = sorted(filter(None, map(relevance.match, documents)), key=_strength, reverse=True)
    share = SEARCH_FOR_A_NAME if relevance.names_something else SUPPLIER
    leaders = _leaders(matches[: limits.CONTENDERS], suppliers, share)
    return [*leaders, *(match.document for match in matches)]


def _strength(match: Match) -> tuple[float, int]:
    return match.score, -match.document.entry.path.count("/")


def _exact_matches(text: str, documents: list[Document]) -> list[Document]:
    """Return the operations whose name or route is exactly the query."""
    text = text.strip()
    # NyxID makes a name of an operationId in this way. It also lets "list issues" find list_issues.
    name = re.sub(r"\W", "_", text).casefold()
    method, _, path = text.rpartition(" ")
    return [
        document
        for document in documents
        if document.entry.name.casefold() == name
        or (document.entry.path == path and method.upper() in ("", document.entry.method))
    ]


def _leaders(matches: list[Match], suppliers: Suppliers, search_share: float) -> list[Document]:
    waiting = {
        match.document: {term: points * match.share for term, points in match.points.items()}
        for match in matches
    }
    worth = {term: 1.0 for match in matches for term in match.points}
    inherited: dict[Document, float] = {}
    leaders: list[Document] = []

    def score(document: Document) -> float:
        own = math.fsum(points * worth[term] for term, points in waiting[document].items())
        return max(own, inherited.get(document, 0))

    def pass_on(points: float, heirs: Iterable[Document]) -> None:
        for heir in heirs:
            if heir not in leaders:
                waiting.setdefault(heir, {})
                inherited[heir] = max(points, inherited.get(heir, 0))

    while waiting and len(leaders) < limits.LEADING_PLACES:
        best = max(waiting, key=score)
        leaders.append(best)
        pass_on(score(best) * SUPPLIER, suppliers.lists_for(best))
        pass_on(score(best) * search_share, suppliers.searches_for(best))
        pass_on(score(best) * search_share * FOLLOWER, suppliers.followers_of(best))
        for term in waiting.pop(best):
            worth[term] *= ALREADY_ANSWERED
    return leaders
