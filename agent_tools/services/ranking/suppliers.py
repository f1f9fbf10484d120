"""Which operations supply the ids that another needs, judged by paths and parameter names."""

from collections.abc import Iterator

from agent_tools.services.ranking import english
from agent_tools.services.ranking.documents import Document
from agent_tools.services.ranking.words import Terms, Vocabulary, split
from connected_services.wire import PLACEHOLDER


class Suppliers:
    def __init__(self, documents: list[Document], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._reads: dict[tuple[str, str], Document] = {}
        self._searches: list[Document] = []
        for document in documents:
            if document.entry.method == "GET":
                self._reads[document.account, document.entry.path] = document
            if _is_search(document):
                self._searches.append(document)

    def lists_for(self, document: Document) -> Iterator[Document]:
        """Yield the lists that supply an operation's ids: `/issues` for `/issues/{id}/labels`."""
        for _, collection in self._ids(document):
            if supplier := self._reads.get((document.account, collection)):
                yield supplier

    def searches_for(self, document: Document) -> Iterator[Document]:
        """Yield the searches that supply its ids: `/search/issues`, or one that mentions issues."""
        searches = [each for each in self._searches if each.account == document.account]
        for kind, _ in self._ids(document):
            if kind:
                dedicated = [each for each in searches if kind <= each.heading]
                yield from dedicated or [each for each in searches if kind <= each.details]

    def followers_of(self, document: Document) -> Iterator[Document]:
        """Yield the reads of what a search finds: `/issues/{id}` for `/search/issues`."""
        if document in self._searches:
            for (account, path), read in self._reads.items():
                is_item = path.endswith("}") and path.count("{") == 1
                if is_item and account == document.account and read.subject == document.subject:
                    yield read

    def _ids(self, document: Document) -> Iterator[tuple[Terms, str]]:
        """Yield, for each id that an operation needs, its kind and its collection's path."""
        path = document.entry.path
        needed = [(m[1], path[: m.start()].rstrip("/")) for m in PLACEHOLDER.finditer(path)]
        for name, collection in needed + [(name, "") for name in document.entry.required_query]:
            *kind, last = split(name) or [""]
            if last in english.IDENTIFIERS:
                pieces = kind or [(collection or path).rpartition("/")[2]]
                yield self._vocabulary.of_all(pieces), collection


def _is_search(document: Document) -> bool:
    """Whether it finds things from free text alone."""
    entry = document.entry
    if "{" in entry.path or english.Action.READ not in document.actions:
        return False
    return "search" in document.heading or not english.SEARCH_TEXT.isdisjoint(entry.required_query)
