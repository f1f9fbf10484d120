"""Picks the optional arguments that the user's request gives a value for.

A model fills in the blanks that it is shown and seldom adds another. It also invents a value for
any blank, so a word that only names an argument is not enough.
"""

from itertools import pairwise
from typing import Any

from agent_tools.services.ranking import english
from agent_tools.services.ranking.query import ADDRESS, QUOTED, read_query
from agent_tools.services.ranking.words import Vocabulary, split
from connected_services.proto.contracts_pb2 import Operation

# Stands for quoted text, which is a value whatever its words.
_VALUE = "0"
_UPDATES = ("PATCH", "PUT")


class Mentions:
    def __init__(self, user_request: str) -> None:
        self._vocabulary = vocabulary = Vocabulary()
        text = ADDRESS.sub(" ", QUOTED.sub(f" {_VALUE} ", user_request))
        self._query = read_query(text, vocabulary)
        words = [word for word in split(text) if word not in english.DETERMINERS]
        self._gives_a_name = not english.NAMING.isdisjoint(words)
        self._with_values = vocabulary.of_all(
            word
            for (before, word), after in zip(pairwise(["", *words]), [*words[1:], ""], strict=False)
            if before in english.PROPERTY_LEADS or after.isdecimal()
        )

    def among(self, operation: Operation, slot: str, declared: dict[str, Any]) -> list[str]:
        """Return the mentioned names of those that one slot declares."""
        is_read = operation.method == "GET"
        if slot != ("query" if is_read else "body"):
            return []
        names = [name for name, schema in declared.items() if self._has(operation, name, schema)]
        if is_read:
            implied = english.SEARCH_TEXT if self._query.has_topic else frozenset()
        elif operation.method in _UPDATES:
            implied = english.STATE_FIELDS if self._query.state_verbs else frozenset()
        else:
            implied = english.NAME_FIELDS if self._gives_a_name else frozenset()
        if implied.isdisjoint(names):
            names += [name for name in declared if name in implied][:1]
        return names

    def _has(self, operation: Operation, name: str, schema: dict[str, Any]) -> bool:
        # In "issue 7" and "the closed issues", the noun is the operation's, and no argument's.
        said = self._query.terms - self._vocabulary[operation.path]
        choices = (each for each in schema.get("enum", []) if isinstance(each, str))
        if any(terms and terms <= said for terms in map(self._vocabulary.__getitem__, choices)):
            return True
        terms = self._vocabulary[name]
        if not (terms and terms <= said):
            return False
        # "Change the title of issue 7 to" keeps the value far from its name.
        return operation.method in _UPDATES or not terms.isdisjoint(self._with_values)
