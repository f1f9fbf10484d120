"""What a query asks for: its terms, the kinds of action, and the names in it."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from agent_tools.services.ranking import english
from agent_tools.services.ranking.english import Action
from agent_tools.services.ranking.words import NO_TERMS, Terms, Vocabulary, split

_CLAUSE_END = re.compile(r"[,;:?!]|\.\s|\b(?:and|then)\b", re.IGNORECASE)
_THEN = re.compile(r"\bthen\b", re.IGNORECASE)
_QUOTED = re.compile(r"""(?<!\w)["'\u201c\u2018]([^"\u201c\u201d]{1,200}?)["'\u201d\u2019](?!\w)""")
# A record's own text, unless it says where: `in "Acme Work"`.
_CONTENT = re.compile(
    rf"(?<!\b[io]n ){_QUOTED.pattern}|\btitled \w.{{0,200}}?(?= [io]n |[,.]|$)", re.IGNORECASE
)
# A capital that does not start a sentence.
_CAPITALISED = re.compile(r"(?<=[^.?!\s]\s)[A-Z][a-z]\w*")
# "by Ada" or "Ada's".
_PERSON = re.compile(r"\bby [A-Z][a-z]|\s[A-Z][a-z]\w*['\u2019]s\b")
_MAY_CREATE = {Action.CREATE, Action.OTHER}


@dataclass(frozen=True)
class Query:
    terms: Terms
    # Among the terms: verbs that stand for a method, other verbs, plurals, and parts of names.
    method_verbs: Terms
    other_verbs: Terms
    plurals: Terms
    names: Terms
    # The nouns of which a number picks one: `issue 7`.
    numbered: Terms
    # The terms of each pair of neighbouring words. An unknown pair is a name without capitals.
    pairs: list[Terms]
    actions: frozenset[Action]
    is_about_caller: bool
    names_a_person: bool
    asks_to_search: bool
    # The terms that may name a service: the query's own, and those of the user's request.
    places: Terms
    request_places: Terms = NO_TERMS


def read_queries(text: str, user_request: str, vocabulary: Vocabulary) -> list[Query]:
    """Return what to rank by: the next step, and then the whole task, if that says more."""
    query = _read_query(text, vocabulary)
    if not user_request.strip():
        return [query]
    whole = _read_query(f"{user_request}, {text}", vocabulary)
    if not query.actions:
        # Without a verb, it is mostly a value to look for, which no operation mentions.
        query = _read_query(f"{_THEN.split(user_request)[0]}, {text}", vocabulary)
    return [whole] if query == whole else [replace(query, request_places=whole.places), whole]


def _read_query(text: str, vocabulary: Vocabulary) -> Query:
    words = split(text)
    verbs = dict(filter(None, (_leading_verb(split(clause)) for clause in _CLAUSE_END.split(text))))
    other_verbs = vocabulary.of_all(verb for verb in verbs if verbs[verb] is Action.OTHER)
    method_verbs = vocabulary.of_all(verbs) - other_verbs
    terms = vocabulary[text]
    nouns = terms - english.PRONOUNS - method_verbs - other_verbs
    if nouns:
        terms -= english.PRONOUNS
    names = vocabulary.of_all(_QUOTED.findall(text) + _CAPITALISED.findall(text))
    pairs = map(vocabulary.of_all, pairwise(filter(str.islower, words)))
    actions = frozenset(verbs.values())
    numbered = (a for a, b in pairwise(words) if b.isdecimal() and not english.is_plural(a))
    return Query(
        terms=terms,
        method_verbs=method_verbs,
        other_verbs=other_verbs,
        plurals=vocabulary.of_all(filter(english.is_plural, words)),
        # Where every word has a capital, capitals say nothing.
        names=names if not text.istitle() else frozenset(),
        # "Open an issue about issue 7" is not about that item.
        numbered=NO_TERMS if actions & _MAY_CREATE else vocabulary.of_all(numbered),
        pairs=[pair for pair in pairs if len(pair & nouns) == 2],
        actions=actions,
        is_about_caller=not english.FIRST_PERSON.isdisjoint(words),
        names_a_person=bool(_PERSON.search(text)) and not text.istitle(),
        asks_to_search=not english.SEARCH_VERBS.isdisjoint(verbs),
        places=terms & vocabulary[_CONTENT.sub(" ", text)],
    )


def _leading_verb(clause: list[str]) -> tuple[str, Action] | None:
    """Return the clause's verb and its action. Only the first significant word can be the verb."""
    if clause[:2] in english.HOW_TO:
        clause = clause[2:]
    for word, following in pairwise([*clause, ""]):
        if word in english.QUESTION_WORDS:
            return word, Action.READ
        if word in english.ACTION_OF_VERB:
            return word, english.ACTION_OF_VERB[word]
        if word not in english.STOP_WORDS:
            return (word, Action.OTHER) if following in english.DETERMINERS else None
    return None
