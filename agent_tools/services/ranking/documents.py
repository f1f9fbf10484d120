"""A catalog entry as sets of terms."""

import re
from dataclasses import dataclass

from agent_tools.services.ranking.english import ACTION_OF_VERB, Action
from agent_tools.services.ranking.words import NO_TERMS, Terms, Vocabulary
from connected_services import limits
from connected_services.nyxid.entries import Entry
from connected_services.proto.contracts_pb2 import ServiceInstance

_SENTENCE_END = re.compile(r"\.\s|\n")
_ACTION_OF_METHOD = {
    "POST": Action.CREATE,
    "PUT": Action.UPDATE,
    "PATCH": Action.UPDATE,
    "DELETE": Action.DELETE,
}


@dataclass(slots=True, eq=False)
class Document:
    account: str
    # The label and name of that account.
    service: Terms
    entry: Entry
    # The last fixed part of its path, which is what it acts on.
    subject: Terms
    # What it is: the first sentence of its description, and the fixed parts of its path.
    heading: Terms
    # The heading and its name.
    title: Terms
    # The rest of its description, its inputs and its service.
    details: Terms
    # By its method, and by the verb that it starts with: some APIs POST everything.
    actions: tuple[Action, ...]


def read_documents(
    instance: ServiceInstance, entries: list[Entry], vocabulary: Vocabulary
) -> list[Document]:
    account = instance.user_service_id
    service = vocabulary.of_all([instance.label, instance.service_name])
    return [_document(account, entry, service, vocabulary) for entry in entries]


def _document(account: str, entry: Entry, service: Terms, vocabulary: Vocabulary) -> Document:
    end = _SENTENCE_END.search(entry.description, 0, limits.SUMMARY_CHARS)
    cut = end.start() if end else limits.SUMMARY_CHARS
    name = entry.name.split("_")
    summary = entry.description[:cut].split() or name
    segments = [segment for segment in entry.path.split("/") if segment and segment[0] != "{"]
    heading = vocabulary.of_all(summary + segments)

    by_method = _ACTION_OF_METHOD.get(entry.method, Action.READ)
    by_verb = ACTION_OF_VERB.get(summary[0].lower().removesuffix("s"), by_method)
    details = entry.description[cut:].split() + entry.inputs
    return Document(
        account,
        service,
        entry,
        vocabulary[segments[-1]] if segments else NO_TERMS,
        heading,
        vocabulary.of_all(name, besides=heading),
        vocabulary.of_all(details, besides=service) if details else service,
        (by_method, by_verb),
    )
