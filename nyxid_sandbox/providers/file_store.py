"""A store of uploads, which keeps the size and digest of each in place of its bytes."""

import hashlib

from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.builtin import BuiltInProvider, Refusal, page_of, route_of
from nyxid_sandbox.wire import Json


class FileStore(BuiltInProvider):
    base_url = URL("https://files.example.test")
    SAVED = ("_files",)

    def __init__(self, *, honours_idempotency_key: bool = False) -> None:
        super().__init__(honours_idempotency_key=honours_idempotency_key)
        self._files: list[Json] = []

    def records(self) -> dict[str, list[Json]]:
        return {"files": self._files}

    def answer(self, request: ProviderRequest) -> Reply:
        match route_of(request):
            case ("GET", "files"):
                return page_of(request, self._files)
            case ("POST", "files", title):
                return Reply.of_json(self._add(title, request), 201)
        raise Refusal(404, "Not found")

    def _add(self, title: str, request: ProviderRequest) -> Json:
        file = {
            "id": len(self._files) + 1,
            "title": title,
            "size_bytes": len(request.body),
            "sha256": hashlib.sha256(request.body).hexdigest(),
            "request_key": request.headers.get("idempotency-key"),
        }
        self._files.append(file)
        return file
