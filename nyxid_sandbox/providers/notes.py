"""A store of JSON objects, standing in for an internal API that nobody has described."""

from jsonschema import Draft202012Validator
from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.builtin import (
    BuiltInProvider,
    Refusal,
    find,
    json_body,
    page_of,
    route_of,
)
from nyxid_sandbox.wire import Json, timestamp

_ANY_OBJECT = Draft202012Validator({"type": "object"})


class Notes(BuiltInProvider):
    base_url = URL("https://notes.example.test")
    SAVED = ("_notes", "_last_id")

    def __init__(self, *, honours_idempotency_key: bool = False) -> None:
        super().__init__(honours_idempotency_key=honours_idempotency_key)
        self._notes: dict[str, Json] = {}
        self._last_id = 0

    def records(self) -> dict[str, list[Json]]:
        return {"notes": list(self._notes.values())}

    def answer(self, request: ProviderRequest) -> Reply:
        match route_of(request):
            case ("GET", "notes"):
                return page_of(request, list(self._notes.values()))
            case ("POST", "notes"):
                request_key = request.headers.get("idempotency-key")
                note = self.add_note(json_body(request, _ANY_OBJECT), request_key)
                return Reply.of_json(note, 201)
            case ("GET", "notes", note_id):
                return Reply.of_json(find(self._notes, note_id))
            case ("PUT", "notes", note_id):
                old = find(self._notes, note_id)
                kept = {name: old[name] for name in ("id", "created_at", "request_key")}
                self._notes[note_id] = json_body(request, _ANY_OBJECT) | kept
                return Reply.of_json(self._notes[note_id])
            case ("DELETE", "notes", note_id):
                find(self._notes, note_id)
                del self._notes[note_id]
                return Reply(204)
        raise Refusal(404, "Not found")

    def add_note(self, fields: Json, request_key: str | None = None) -> Json:
        self._last_id = note_id = self._last_id + 1
        note = fields | {"id": note_id, "created_at": timestamp(), "request_key": request_key}
        self._notes[str(note_id)] = note
        return note
