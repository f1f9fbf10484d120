"""Scoring each document against a query by its own words."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from agent_tools.services.ranking import english
from agent_tools.services.ranking.documents import Document, Names
from agent_tools.services.ranking.english import Action
from agent_tools.services.ranking.query import Query
from agent_tools.services.ranking.words import NO_TERMS, Terms, Vocabulary

# What a match is worth, beside 1 for an ordinary word in a title.
IN_SUBJECT = 1.3
IN_GIST = 0.7
IN_DETAILS = 0.4
INEXACT = 0.6
METHOD_VERB = 0.4
PART_OF_NAME = 0.4
IMPLIED_SEARCH = 0.4
IMPLIED_PERSON = 0.8
IMPLIED_STATE = 0.5
# The share of its score that a document keeps for each shortcoming.
NOTHING_IN_HEADING = 0.35
OTHER_SUBJECT = 0.8
OTHER_NUMBER = 0.85
NOT_THE_ITEM = 0.5
NOT_A_SEARCH = 0.5
NOT_AT_ADDRESS = 0.2
OTHER_COMMAND = 0.7
A_SETTING = 0.7
OTHER_ACTION = 0.35
OTHER_SERVICE = 0.4
UNNAMED_SERVICE = 0.1
# The least share of its heading that counts as asked for if its collection or command is named.
NAMED_OUTRIGHT = 0.9

# Stands for a person's name among the query's terms. No word has this stem.
_SOMEONE = "<someone>"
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


class _Mention(NamedTuple):
    """How much of a service's name a text holds."""

    is_whole: bool
    words: int


_NO_MENTION = _Mention(is_whole=False, words=0)


class Relevance:
    def __init__(self, query: Query, documents: list[Document], vocabulary: Vocabulary) -> None:
        in_titles = Counter(chain.from_iterable(document.title for document in documents))
        titled = frozenset(in_titles)
        in_details = Counter(chain.from_iterable(each.details - titled for each in documents))
        self._query = query
        self._rarity = {
            term: math.log(1 + len(documents) / count)
            for term, count in chain(in_titles.items(), in_details.items())
        }
        self._rarest = math.log(1 + len(documents))
        known = self._rarity.keys()
        self.names_something = bool(query.names - known) or any(map(known.isdisjoint, query.pairs))
        # For a term of the catalog: the query's terms that it answers, and what that is worth.
        self._answers: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._accept_terms()
        if query.is_about_caller:
            self._accept("my", set(vocabulary.of_all(english.THE_CALLER)), INEXACT)
        if query.asks_to_search or self.names_something:
            weight = INEXACT if query.asks_to_search else IMPLIED_SEARCH
            self._accept("search", {"search"}, weight)
        if query.names_a_person:
            self._accept(_SOMEONE, set(vocabulary.of_all(english.PEOPLE)), IMPLIED_PERSON)
        # What a command such as "close" is to be done to.
        self._objects = query.terms - query.other_verbs if query.other_verbs else NO_TERMS
        self._wanted = frozenset(self._answers)
        self.service_fit = _service_fit(query, documents)
        verbs = vocabulary.of_all(english.ACTION_OF_VERB.keys() - english.SEARCH_VERBS)
        self._substance = self._rarity | dict.fromkeys(verbs, 0.0)
        fits = [_FIT[action] for action in query.actions] or [_FIT_WITHOUT_VERB]
        self._fit = {kind: max(fit.get(kind, OTHER_ACTION) for fit in fits) for kind in Action}

    def match(self, document: Document) -> Match | None:
        points: dict[str, float] = {}
        for found in self._wanted & document.title | self._wanted & document.details:
            place = self._place(found, document)
            for term, worth in self._answers[found].items():
                # A person's name asks for what is under one person, not for any mention of people.
                is_relevant = term != _SOMEONE or found in document.item
                if is_relevant and place * worth > points.get(term, 0):
                    points[term] = place * worth
        if not points:
            return None
        if self._query.state_verbs and self._sets_state(document):
            points = dict.fromkeys(self._query.state_verbs, self._rarest * IMPLIED_STATE) | points
        by_method, by_verb = document.actions
        share = max(self._fit[by_method], self._fit[by_verb])
        share *= self._focus(document) * self._subject_fit(document)
        if self._makes_one_unasked(document):
            share *= OTHER_ACTION
        if self._query.has_address and not _is_within_address(document):
            share *= NOT_AT_ADDRESS
        share *= self.service_fit[document.service]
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
        if found in document.subject or (found in document.item and self._acts_on_object(document)):
            return IN_SUBJECT
        # "Close" is done by the write that takes `closed`.
        is_done_by_input = found in self._query.other_verbs and Action.READ not in document.actions
        if found in document.title or is_done_by_input:
            return 1
        return IN_GIST if found in document.gist else IN_DETAILS

    def _makes_one_unasked(self, document: Document) -> bool:
        """A new record may take `closed`, but nothing is closed by making one."""
        return (
            bool(self._query.state_verbs)
            and Action.CREATE not in self._query.actions
            and document.actions[1] is Action.CREATE
            and self._query.other_verbs.isdisjoint(document.title)
        )

    def _sets_state(self, document: Document) -> bool:
        return (
            Action.UPDATE in document.actions
            and not self._wanted.isdisjoint(document.subject)
            and not english.STATE_FIELDS.isdisjoint(document.entry.inputs)
        )

    def _acts_on_object(self, document: Document) -> bool:
        """Whether it writes under the item that a command is about, as `/jobs/{id}/runs` does."""
        return not self._objects.isdisjoint(document.item) and Action.READ not in document.actions

    def _is_collection_asked_for(self, document: Document) -> bool:
        return (
            document.route <= self._wanted
            and not self._query.plurals.isdisjoint(document.subject)
            and document.entry.method == "GET"
            and not document.entry.path.endswith("}")
        )

    def _focus(self, document: Document) -> float:
        """Return a factor that grows with the share of the heading that the query mentions."""
        heading, substance = document.heading, self._substance.__getitem__
        whole = math.fsum(map(substance, heading))
        asked = math.fsum(map(substance, heading & self._wanted)) / whole if whole else 0
        # A summary tends to go on about a list's order and filters, or about a command's effects.
        if self._is_collection_asked_for(document) or document.command & self._query.other_verbs:
            asked = max(asked, NAMED_OUTRIGHT)
        return NOTHING_IN_HEADING + (1 - NOTHING_IN_HEADING) * asked

    def _subject_fit(self, document: Document) -> float:
        if self._acts_on_object(document):
            is_another = document.command and self._wanted.isdisjoint(document.command)
            return OTHER_COMMAND if is_another else 1
        if self._wanted.isdisjoint(document.subject):
            return OTHER_SUBJECT
        path = document.entry.path
        if self._query.numbered & document.subject and not path.endswith("}"):
            return NOT_THE_ITEM
        if self._query.has_topic and not self._query.numbered & document.subject:
            return 1 if english.SEARCH_TEXT.intersection(document.entry.inputs) else NOT_A_SEARCH
        if document.entry.method != "GET":
            # "Start a job" is not about `PUT /defaults/job`.
            is_setting = document.actions[0] is Action.UPDATE and not path.endswith("}")
            is_other = self._objects and self._query.other_verbs.isdisjoint(document.title)
            return A_SETTING if is_setting and is_other else 1
        if self._query.plurals.isdisjoint(document.subject):
            return OTHER_NUMBER if english.is_plural(path) else 1
        return OTHER_NUMBER if path.endswith("}") else 1


def _is_within_address(document: Document) -> bool:
    """Whether its path has room for an owner and a name, and it does not delete what they name."""
    path = document.entry.path
    deletes_it = Action.DELETE in document.actions and path.endswith("}")
    return path.count("{") > (2 if deletes_it else 1)


def _service_fit(query: Query, documents: list[Document]) -> dict[Names, float]:
    """Return a factor for each service, which favours those that are named.

    A whole name in the query counts first, and then the user's request.
    """
    own = _mentions(query.places, documents)
    asked = _mentions(query.request_places, documents) if query.request_places else own
    strength = {
        service: (mention if mention.is_whole else _NO_MENTION, asked[service])
        for service, mention in own.items()
    }
    best = max(strength.values(), default=())
    is_named = any(mention.is_whole for mention in best)

    def fit(service: Names) -> float:
        if strength[service] == best:
            return 1
        return UNNAMED_SERVICE if is_named and not asked[service].words else OTHER_SERVICE

    return {service: fit(service) for service in own}


def _mentions(terms: Terms, documents: list[Document]) -> dict[Names, _Mention]:
    """A word does not count as a mention if another service's operations also use it."""
    words = {names: NO_TERMS.union(*names) for names in {each.service for each in documents}}
    if mentioned := terms & NO_TERMS.union(*words.values()):
        mentioned = mentioned.difference(
            *(mentioned & each.heading - words[each.service] for each in documents)
        )
    return {
        names: _Mention(any(name and name <= mentioned for name in names), len(mentioned & own))
        for names, own in words.items()
    }
