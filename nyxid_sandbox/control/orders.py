"""Strict parsing of control requests, so that a typo in a test fails instead of being ignored."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from aiohttp import web
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.messages import Reply
from nyxid_sandbox.wire import Json

T = TypeVar("T")

TEXT = {"type": "string"}
FLAG = {"type": "boolean"}
OBJECT = {"type": "object"}
SECONDS = {"type": "number", "minimum": 0}
TEXTS = {"type": "array", "items": TEXT}
TIMES = {"type": ["integer", "null"], "minimum": 1}


def nullable(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def shape(*required: str, **properties: Json) -> Json:
    return {
        "type": "object",
        "required": list(required),
        "properties": properties,
        "additionalProperties": False,
    }


def script_of(answer: Json) -> Json:
    line = shape("answer", answer=answer, when=TEXT)
    return shape("lines", lines={"type": "array", "items": line})


REPLY = shape(
    status={"type": "integer", "minimum": 200, "maximum": 599},
    json={},
    text=TEXT,
    base64=TEXT,
    headers={"type": "object", "additionalProperties": {"type": ["string", "integer"]}},
    drip_seconds=SECONDS,
    cut_after_bytes={"type": "integer", "minimum": 0},
)


async def read_order(request: web.Request, schema: Json) -> Json:
    try:
        order: Json = await request.json()
    except ValueError as error:
        raise SetupError("the body must be JSON") from error
    if problem := best_match(Draft202012Validator(schema).iter_errors(order)):
        raise SetupError(f"{problem.json_path}: {problem.message}")
    return order


def look_up(known: Mapping[str, T], key: str, what: str) -> T:
    if key not in known:
        raise SetupError(f"there is no {what} {key!r}")
    return known[key]


def canned_reply(order: Json) -> Reply:
    status = order.get("status", 200)
    if "json" in order:
        reply = Reply.of_json(order["json"], status)
    elif "text" in order:
        reply = Reply(status, {"content-type": "text/plain; charset=utf-8"}, order["text"].encode())
    else:
        try:
            reply = Reply(status, body=base64.b64decode(order.get("base64", ""), validate=True))
        except ValueError as error:
            raise SetupError("'base64' is not base64") from error
    headers = {name.lower(): str(value) for name, value in order.get("headers", {}).items()}
    return replace(
        reply,
        headers=reply.headers | headers,
        drip_seconds=order.get("drip_seconds", 0),
        cut_after_bytes=order.get("cut_after_bytes"),
    )
