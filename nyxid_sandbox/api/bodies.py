"""The JSON bodies of management routes. As in NyxID, an unknown field is ignored."""

from nyxid_sandbox.wire import Json

TEXT = {"type": "string"}
FLAG = {"type": "boolean"}
NUMBER = {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}


def body_of(*required: str, **fields: Json) -> Json:
    return {"type": "object", "required": list(required), "properties": fields}
