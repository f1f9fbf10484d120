"""A catalog entry as sets of terms."""

import re
from dataclasses import dataclass

from agent_tools.services.ranking.english import ACTION_OF_VERB, Action
from agent_tools.services.ranking.words import NO_TERMS, Terms, Vocabulary
from connected_services import limits
from connected_services.nyxid.entries import Entry
from connected_services.proto.contracts_pb2 import ServiceInstance

# An account's label, and its service's name.
Names = tuple[Terms, Terms]

_SENTENCE_END = re.compile(r"\.\s|\n")
_LAST_ITEM = re.compile(r"/([^/{]+)/\{[^{]*$")
_ACTION_OF_METHOD = {
    "POST": Action.CREATE,
    "PUT": Action.UPDATE,
    "PATCH": Action.UPDATE,
    "DELETE": Action.DELETE,
}


@dataclass(slots=True, eq=False)
class Document:
    account: str
    service: Names
    entry: Entry
    # The last fixed part of its path, which is what it acts on.
    subject: Terms
    # The collection of the last item in its path: `books` in `/books/{id}/loans`.
    item: Terms
    # The fixed parts of its path.
    route: Terms
    # What it is: the first sentence of its description, and its route.
    heading: Terms
    # The heading and its name.
    title: Terms
    # The second sentence of its description, which often puts the first in other words.
    gist: Terms
    # All but the first sentence, its inputs and its service.
    details: Terms
    # By its method, and by the verb that it starts with: some APIs POST everything.
    actions: tuple[Action, ...]
    # That verb, if its path also ends in it: `Pin an issue` at `/issues/{id}/pin`.
    command: Terms


def read_documents(
    instance: ServiceInstance, entries: list[Entry], vocabulary: Vocabulary
) -> list[Document]:
    account = instance.user_service_id
    service = vocabulary[instance.label], vocabulary[instance.service_name]
    return [_document(account, entry, service, vocabulary) for entry in entries]


def _document(account: str, entry: Entry, service: Names, vocabulary: Vocabulary) -> Document:
    first, rest = _first_sentence(entry.description)
    second, rest = _first_sentence(rest)
    name = entry.name.split("_")
    summary = first.split() or name
    segments = [segment for segment in entry.path.split("/") if segment and segment[0] != "{"]
    subject = vocabulary[segments[-1]] if segments else NO_TERMS
    item = _LAST_ITEM.search(entry.path)
    route = vocabulary.of_all(segments)
    heading = vocabulary.of_all(summary, besides=route)
    gist = vocabulary.of_prose(second)

    by_method = _ACTION_OF_METHOD.get(entry.method, Action.READ)
    by_verb = ACTION_OF_VERB.get(summary[0].lower().removesuffix("s"), by_method)
    return Document(
        account,
        service,
        entry,
        subject,
        vocabulary[item[1]] if item else NO_TERMS,
        route,
        heading,
        vocabulary.of_all(name, besides=heading),
        gist,
        vocabulary.of_prose(" ".join([rest, *entry.inputs]), besides=gist.union(*service)),
        (by_method, by_verb),
        vocabulary[summary[0]] & subject,
    )


def _first_sentence(text: str) -> tuple[str, str]:
    """Return the first sentence, or as much of it as a summary holds, and the rest."""
    cut = limits.SUMMARY_CHARS
    if end := _SENTENCE_END.search(text, 0, cut):
        cut = end.start()
    elif len(text) > cut and " " in text[:cut]:
        cut = text.rindex(" ", 0, cut)
    return text[:cut], text[cut:].lstrip(". \r\n")
