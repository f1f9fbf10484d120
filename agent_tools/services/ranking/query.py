"""What a query asks for: its terms, the kinds of action, and the names in it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from agent_tools import limits
from agent_tools.services.ranking import english
from agent_tools.services.ranking.documents import Document
from agent_tools.services.ranking.english import Action
from agent_tools.services.ranking.words import NO_TERMS, Terms, Vocabulary, split

_CLAUSE_END = re.compile(r"[,;:?!]|\.\s|\b(?:and|then)\b", re.IGNORECASE)
_THEN = re.compile(r"\bthen\b", re.IGNORECASE)
_LENGTH = f"{{1,{limits.QUOTATION_CHARS}}}?"
QUOTED = re.compile(
    rf"""(?<!\w)["'\u201c\u2018]([^"\u201c\u201d]{_LENGTH})["'\u201d\u2019](?!\w)"""
)
# A record's own text, unless it says where: `in "Acme Work"`.
_CONTENT = re.compile(
    rf"(?<!\b[io]n ){QUOTED.pattern}|\btitled .{_LENGTH}(?= [io]n |[,.]|$)", re.IGNORECASE
)
# An owner and a name, and not a route, a date or "and/or".
ADDRESS = re.compile(r"(?<!\S)(?!and/or)[A-Za-z][\w.-]*/[A-Za-z][\w.-]*(?![\w/-])")
_AT_ADDRESS = re.compile(rf"\b(in|of|on|to|from)( \w+){{0,3}} {ADDRESS.pattern}", re.IGNORECASE)
# A capital that does not start a sentence.
_CAPITALISED = re.compile(r"(?<=[^.?!\s]\s)[A-Z][a-z]\w*")
# "by Ada" or "Ada's".
_PERSON = re.compile(r"\bby [A-Z][a-z]|\s[A-Z][a-z]\w*['\u2019]s\b")
# Not "tell me about" or "details about", which ask for a record that is named.
_TOPIC = re.compile(
    r"\b((is|are|was|were|one) about|mention(s|ing)?|contain(s|ing))\b", re.IGNORECASE
)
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
    # It knows a record by its words, and not by its id: `the issue about toner`.
    has_topic: bool
    # It says where the record is: `in acme/site`.
    has_address: bool
    # Among the other verbs, those such as "close".
    state_verbs: Terms
    # The terms that may name a service: the query's own, and those of the user's request.
    places: Terms
    request_places: Terms = NO_TERMS

    @property
    def may_delete(self) -> bool:
        """An unknown verb, such as "cancel", may stand for a DELETE."""
        has_unknown_verb = bool(self.other_verbs - self.state_verbs)
        return Action.DELETE in self.actions or has_unknown_verb or not self.actions


def read_queries(
    text: str, user_request: str, hint: str, vocabulary: Vocabulary, documents: list[Document]
) -> list[Query]:
    """Return what to rank by: the next step, any step after it, and the whole task."""

    def read(words: str, commands: Terms = NO_TERMS) -> Query:
        query = read_query(words, vocabulary, commands)
        return replace(query, places=query.places | vocabulary[hint])

    if not user_request:
        return [read(text)]
    known = NO_TERMS.union(*(each.heading for each in documents))
    # A request is a sentence, so a command that starts a clause is its verb: "reserve 2 seats".
    commands = NO_TERMS.union(*(e.command for e in documents if Action.READ not in e.actions))

    def is_a_step(query: Query) -> bool:
        # A lone verb fits too much, and a lone value is in no operation's description.
        return bool(query.actions and query.terms & known - query.method_verbs - query.other_verbs)

    whole = read(f"{user_request}, {text}", commands)
    first, *later = _THEN.split(user_request, maxsplit=1)
    steps = [query if is_a_step(query := read(text)) else read(f"{first}, {text}", commands)]
    for clause in later:
        if not (second := read(clause, commands)).actions:
            # In "make a list, then a card", the second step has the first one's verb.
            verbs = _verbs(first, vocabulary, commands)
            second = read(" ".join([*verbs, clause]), commands)
        steps += [second] if is_a_step(second) else []
    in_context = partial(replace, request_places=whole.places, has_address=whole.has_address)
    return [*(in_context(step) for step in steps if step != whole), whole]


def _verbs(text: str, vocabulary: Vocabulary, commands: Terms) -> dict[str, Action]:
    def is_command(word: str) -> bool:
        return not english.is_plural(word) and not commands.isdisjoint(vocabulary[word])

    found = (_leading_verb(split(clause), is_command) for clause in _CLAUSE_END.split(text))
    return dict(filter(None, found))


def read_query(text: str, vocabulary: Vocabulary, commands: Terms = NO_TERMS) -> Query:
    words = split(text)
    verbs = _verbs(text, vocabulary, commands)
    other_verbs = vocabulary.of_all(verb for verb in verbs if verbs[verb] is Action.OTHER)
    method_verbs = vocabulary.of_all(verbs) - other_verbs
    terms = vocabulary[text]
    nouns = terms - english.PRONOUNS - method_verbs - other_verbs
    if nouns:
        terms -= english.PRONOUNS
    names = vocabulary.of_all(QUOTED.findall(text) + _CAPITALISED.findall(text))
    pairs = map(vocabulary.of_all, pairwise(filter(str.islower, words)))
    actions = frozenset(verbs.values())
    # "title of the oldest issue" is a question, though an issue is also made with a title.
    if not actions and (words[1:2] == ["of"] or not english.BY_AGE.isdisjoint(words[:2])):
        actions = frozenset({Action.READ})
    numbered = (a for a, b in pairwise(words) if b.isdecimal() and not english.is_plural(a))
    has_topic = actions <= {Action.READ} and bool(_TOPIC.search(text))
    return Query(
        terms=terms,
        method_verbs=method_verbs,
        other_verbs=other_verbs,
        plurals=vocabulary.of_all(
            b for a, b in pairwise(["", *words]) if english.is_plural(b) or a in english.BY_AGE
        ),
        # Where every word has a capital, capitals say nothing.
        names=names if not text.istitle() else frozenset(),
        # "Open an issue about issue 7" is not about that item.
        numbered=NO_TERMS if actions & _MAY_CREATE else vocabulary.of_all(numbered),
        pairs=[pair for pair in pairs if len(pair & nouns) == 2],
        actions=actions,
        is_about_caller=not english.FIRST_PERSON.isdisjoint(words),
        names_a_person=bool(_PERSON.search(text)) and not text.istitle(),
        asks_to_search=has_topic or not english.SEARCH_VERBS.isdisjoint(verbs),
        has_topic=has_topic,
        has_address=bool(_AT_ADDRESS.search(text)),
        state_verbs=vocabulary.of_all(english.STATE_VERBS.intersection(verbs)),
        places=terms & vocabulary[_CONTENT.sub(" ", text)],
    )


def _leading_verb(
    clause: list[str], is_command: Callable[[str], bool]
) -> tuple[str, Action] | None:
    """Return the clause's verb and its action. Only the first significant word can be the verb."""
    if clause[:2] in english.HOW_TO:
        clause = clause[2:]
    for word, following in pairwise([*clause, ""]):
        if word in english.QUESTION_WORDS:
            return word, Action.READ
        if word in english.ACTION_OF_VERB:
            return word, english.ACTION_OF_VERB[word]
        if word in english.CREATE_VERBS and following in ("a", "an"):
            return word, Action.CREATE
        if word not in english.STOP_WORDS:
            is_verb = word in english.STATE_VERBS or following in english.DETERMINERS
            return (word, Action.OTHER) if is_verb or is_command(word) else None
    return None
