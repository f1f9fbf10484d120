"""NyxID's LLM gateway. No model stands behind it: replies come from the account's script."""

import asyncio
import time

from aiohttp import web

from nyxid_sandbox.callers import LLM, Credential, identify
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.gate import serve
from nyxid_sandbox.wire import API_PREFIX, Json, new_id
from nyxid_sandbox.world import WORLD

routes = web.RouteTableDef()

MAX_BYTES = 10 * 1024 * 1024
_MODEL_PREFIXES = ("gpt-", "o1-", "o3-", "o4-", "claude-", "gemini-", "deepseek-")


@routes.post(f"{API_PREFIX}/llm/gateway/v1/chat/completions")
async def complete(request: web.Request) -> web.StreamResponse:
    world, credential = request.app[WORLD], Credential.presented_in(request.headers)
    account = LLM.admit(identify(world, credential)).account
    body = await _body(request)
    line = account.model_script.line_for(str(body.get("messages")))

    def answer() -> web.Response:
        if not isinstance(model := body.get("model"), str):
            raise NyxIdError(1008, "model is required")
        if not model.startswith(_MODEL_PREFIXES):
            raise NyxIdError(1000, f"Unknown model: {model}")
        if line is None:
            raise NyxIdError(1000, "The provider is not connected")
        return web.json_response(_completion(model, line["answer"]))

    notes = credential.describe() | {"body": body}
    response = await serve(request, account.traffic, notes, answer)
    await asyncio.sleep((line or {}).get("delay", 0))
    return response


async def _body(request: web.Request) -> Json:
    if len(await request.read()) > MAX_BYTES:
        raise NyxIdError(11700)
    try:
        body = await request.json()
    except ValueError as error:
        raise NyxIdError(1000, "The body is not valid JSON") from error
    if not isinstance(body, dict) or body.get("stream"):
        raise NyxIdError(1000, "The sandbox takes one JSON object, and does not stream")
    return body


def _completion(model: str, text: str) -> Json:
    message = {"role": "assistant", "content": text}
    return {
        "id": f"chatcmpl-{new_id()}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
    }
