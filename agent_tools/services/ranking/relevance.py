"""Scoring each document against a query by its own words."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain

from agent_tools.services.ranking import english
from agent_tools.services.ranking.documents import Document
from agent_tools.services.ranking.english import Action
from agent_tools.services.ranking.query import Query
from agent_tools.services.ranking.words import Terms, Vocabulary

# What a match is worth, beside 1 for an ordinary word in a title.
IN_SUBJECT = 1.3
IN_DETAILS = 0.4
INEXACT = 0.6
METHOD_VERB = 0.4
PART_OF_NAME = 0.4
# The share of its score that a document keeps for each shortcoming.
NOTHING_IN_HEADING = 0.35
OTHER_SUBJECT = 0.8
OTHER_NUMBER = 0.85
OTHER_ACTION = 0.35
OTHER_SERVICE = 0.4

_SHORTEST_ABBREVIATION = 3
# How well what an operation does fits what the query asks for.
_FIT = {
    Action.READ: {Action.READ: 1.0},
    Action.CREATE: {Action.CREATE: 1.0, Action.UPDATE: 0.7},
    Action.UPDATE: {Action.UPDATE: 1.0, Action.CREATE: 0.7},
    Action.DELETE: {Action.DELETE: 1.0},
    Action.OTHER: {Action.UPDATE: 1.0, Action.CREATE: 0.9, Action.DELETE: 0.7, Action.READ: 0.7},
}
_FIT_WITHOUT_VERB = {Action.READ: 1.0, Action.CREATE: 0.8, Action.UPDATE: 0.8, Action.DELETE: 0.6}


@dataclass(slots=True, eq=False)
class Match:
    document: Document
    # What each of the query's terms earns, and the share of that which counts.
    points: dict[str, float]
    share: float
    score: float


class Relevance:
    def __init__(self, query: Query, documents: list[Document], vocabulary: Vocabulary) -> None:
        in_titles = Counter(chain.from_iterable(document.title for document in documents))
        anywhere = in_titles + Counter(chain.from_iterable(each.details for each in documents))
        self._query = query
        self._rarity = {
            term: math.log(1 + len(documents) / (in_titles.get(term) or count))
            for term, count in anywhere.items()
        }
        self.names_something = bool(query.names - anywhere.keys()) or any(
            anywhere.keys().isdisjoint(pair) for pair in query.pairs
        )
        # For a term of the catalog: the query's terms that it answers, and what that is worth.
        self._answers: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._accept_terms()
        if query.is_about_caller:
            self._accept("my", set(vocabulary.of_all(english.THE_CALLER)), INEXACT)
        if query.asks_to_search or self.names_something:
            self._accept("search", {"search"}, INEXACT)
        self._wanted = frozenset(self._answers)
        self._service_fit = _service_fit(query, documents)
        verbs = vocabulary.of_all(english.ACTION_OF_VERB.keys() - english.SEARCH_VERBS)
        self._substance = self._rarity | dict.fromkeys(verbs, 0.0)
        fits = [_FIT[action] for action in query.actions] or [_FIT_WITHOUT_VERB]
        self._fit = {kind: max(fit.get(kind, OTHER_ACTION) for fit in fits) for kind in Action}

    def match(self, document: Document) -> Match | None:
        points: dict[str, float] = {}
        for found in self._wanted & document.title | self._wanted & document.details:
            place = self._place(found, document)
            for term, worth in self._answers[found].items():
                if place * worth > points.get(term, 0):
                    points[term] = place * worth
        if not points:
            return None
        by_method, by_verb = document.actions
        share = max(self._fit[by_method], self._fit[by_verb])
        share *= self._focus(document) * self._subject_fit(document)
        share *= self._service_fit[document.service]
        # An exact sum, or the order of a set would break ties differently in each process.
        return Match(document, points, share, share * math.fsum(points.values()))

    def _accept_terms(self) -> None:
        by_start = defaultdict(list)
        for known in self._rarity:
            by_start[known[:_SHORTEST_ABBREVIATION]].append(known)
        for term in self._query.terms:
            if term in self._query.method_verbs:
                self._accept(term, {term}, METHOD_VERB)
            elif term.isdecimal():
                self._accept(term, {term}, PART_OF_NAME)
            else:
                weight = PART_OF_NAME if term in self._query.names else 1
                self._accept(term, {term}, weight)
                # Such as `repo` for `repository`, either way round.
                alike = by_start[term[:_SHORTEST_ABBREVIATION]]
                forms = {each for each in alike if each.startswith(term) or term.startswith(each)}
                self._accept(term, forms, weight * INEXACT)

    def _accept(self, term: str, forms: set[str], weight: float) -> None:
        for form in forms & self._rarity.keys():
            # A rare form of a common word is no better evidence than the word.
            rarity = min(self._rarity[form], self._rarity.get(term, math.inf))
            self._answers[form].setdefault(term, weight * rarity)

    def _place(self, found: str, document: Document) -> float:
        if found in document.subject:
            return IN_SUBJECT
        # "Close" is done by the write that takes `closed`.
        is_done_by_input = found in self._query.other_verbs and Action.READ not in document.actions
        return 1 if found in document.title or is_done_by_input else IN_DETAILS

    def _focus(self, document: Document) -> float:
        """Return a factor that grows with the share of the heading that the query mentions."""
        heading, substance = document.heading, self._substance.__getitem__
        whole = math.fsum(map(substance, heading))
        asked = math.fsum(map(substance, heading & self._wanted)) / whole if whole else 0
        return NOTHING_IN_HEADING + (1 - NOTHING_IN_HEADING) * asked

    def _subject_fit(self, document: Document) -> float:
        if self._wanted.isdisjoint(document.subject):
            return OTHER_SUBJECT
        path = document.entry.path
        if document.entry.method != "GET":
            return 1
        if self._query.plurals.isdisjoint(document.subject):
            return OTHER_NUMBER if english.is_plural(path) else 1
        return OTHER_NUMBER if path.endswith("}") else 1


def _service_fit(query: Query, documents: list[Document]) -> dict[Terms, float]:
    """Return a factor for each service, which favours those that the query names.

    A word does not count as a name if another service's operations also use it.
    """
    mentions = {document.service: query.terms & document.service for document in documents}
    ordinary: set[str] = set()
    if mentioned := frozenset().union(*mentions.values()):
        ordinary.update(*(mentioned & each.heading - each.service for each in documents))
    counts = {service: len(terms - ordinary) for service, terms in mentions.items()}
    most = max(counts.values(), default=0)
    return {service: 1 if count == most else OTHER_SERVICE for service, count in counts.items()}
