"""What the providers that live inside the sandbox have in common."""

import json
from abc import abstractmethod

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.base import Provider, TransportError
from nyxid_sandbox.wire import Json

DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 100


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class BuiltInProvider(Provider):
    # The attributes that outlive a restart. Each holds plain JSON, and is saved under its name.
    SAVED: tuple[str, ...] = ()

    def __init__(self, *, honours_idempotency_key: bool = False) -> None:
        self.honours_idempotency_key = honours_idempotency_key
        self._first_replies: dict[tuple[str, str, str], Reply] = {}

    @abstractmethod
    def answer(self, request: ProviderRequest) -> Reply: ...

    def dump(self) -> Json:
        replies = [
            [write, reply.status, reply.headers, reply.body.decode("latin-1")]
            for write, reply in self._first_replies.items()
        ]
        names = ("honours_idempotency_key", *self.SAVED)
        return {"first_replies": replies, "values": {name: getattr(self, name) for name in names}}

    def load(self, saved: Json) -> None:
        vars(self).update(saved["values"])
        self._first_replies = {
            tuple(write): Reply(status, headers, body.encode("latin-1"))
            for write, status, headers, body in saved["first_replies"]
        }

    async def send(self, request: ProviderRequest) -> Reply:
        if not self.is_own(request.url):
            raise TransportError("a built-in provider's redirect never leaves the process")
        try:
            return self._answer_once(request)
        except Refusal as refusal:
            return Reply.of_json({"message": str(refusal)}, refusal.status)

    def _answer_once(self, request: ProviderRequest) -> Reply:
        key = request.headers.get("idempotency-key")
        if not key or not self.honours_idempotency_key or request.method in ("GET", "HEAD"):
            return self.answer(request)
        write = (request.method, request.url.raw_path, key)
        if write not in self._first_replies:
            self._first_replies[write] = self.answer(request)
        return self._first_replies[write]


def route_of(request: ProviderRequest) -> tuple[str, ...]:
    """Return the method and the path's segments as a tuple, for a `match` statement."""
    return ("GET" if request.method == "HEAD" else request.method, *request.url.parts[1:])


def json_body(request: ProviderRequest, validator: Draft202012Validator) -> Json:
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise Refusal(415, "Content-Type must be application/json")
    try:
        body: Json = json.loads(request.body)
    except ValueError as error:
        raise Refusal(400, "The body is not valid JSON") from error
    if problem := best_match(validator.iter_errors(body)):
        raise Refusal(422, f"{problem.json_path}: {problem.message}")
    return body


def find(records: dict[str, Json], record_id: str) -> Json:
    if record_id not in records:
        raise Refusal(404, "Not found")
    return records[record_id]


def page_of(request: ProviderRequest, records: list[Json]) -> Reply:
    """A page of `records`, newest first. The cursor is an id, so new records do not shift it."""
    query = request.url.query
    limit = _number(query.get("limit", str(DEFAULT_PAGE_SIZE)), "limit")
    if not 1 <= limit <= MAX_PAGE_SIZE:
        raise Refusal(422, f"limit must be from 1 to {MAX_PAGE_SIZE}")
    if "request_key" in query:
        request_key = query["request_key"]
        records = [record for record in records if record["request_key"] == request_key]
    if "cursor" in query:
        last_seen = _number(query["cursor"], "cursor")
        records = [record for record in records if record["id"] < last_seen]

    items = records[-limit:][::-1]
    has_more = len(records) > limit
    next_cursor = str(items[-1]["id"]) if has_more else None
    return Reply.of_json({"items": items, "has_more": has_more, "next_cursor": next_cursor})


def _number(text: str, name: str) -> int:
    try:
        return int(text)
    except ValueError as error:
        raise Refusal(422, f"{name} must be a whole number") from error
