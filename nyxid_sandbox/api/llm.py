"""NyxID's LLM gateway. It calls no model: replies come from the account's script."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from nyxid_sandbox.accounts import Account
from nyxid_sandbox.callers import LLM, Credential, identify
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.faults import hang_up
from nyxid_sandbox.gate import serve
from nyxid_sandbox.model.completion import Completion
from nyxid_sandbox.model.refusals import refusal_of
from nyxid_sandbox.wire import API_PREFIX, Json
from nyxid_sandbox.world import WORLD

routes = web.RouteTableDef()

MAX_BYTES = 10 * 1024 * 1024
_MODEL_PREFIXES = ("gpt-", "o1-", "o3-", "o4-", "claude-", "gemini-", "deepseek-")
_EVENT_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}


@routes.post(f"{API_PREFIX}/llm/gateway/v1/chat/completions")
async def complete(request: web.Request) -> web.StreamResponse:
    world, credential = request.app[WORLD], Credential.presented_in(request.headers)
    account = LLM.admit(identify(world, credential)).account
    body = await _body(request)
    notes = credential.describe() | {"body": body}
    return await serve(request, account.traffic, notes, lambda: _answer(request, account, body))


async def _body(request: web.Request) -> Json:
    if len(await request.read()) > MAX_BYTES:
        raise NyxIdError(11700)
    try:
        body = await request.json()
    except ValueError as error:
        raise NyxIdError(1000, "The body is not valid JSON") from error
    if not isinstance(body, dict):
        raise NyxIdError(1000, "The body is not a JSON object")
    return body


async def _answer(request: web.Request, account: Account, body: Json) -> web.StreamResponse:
    if not isinstance(model := body.get("model"), str):
        raise NyxIdError(1008, "model is required")
    if not model.startswith(_MODEL_PREFIXES):
        raise NyxIdError(1000, f"Unknown model: {model}")
    if (refusal := refusal_of(body)) is not None:
        return refusal
    if (line := account.model_script.take(body)) is None:
        raise NyxIdError(1000, "The provider is not connected")

    await asyncio.sleep(line.get("delay", 0))
    completion, cut = Completion(line, body), line.get("cut", False)
    if body.get("stream"):
        return await _stream(request, completion, cut)
    await asyncio.sleep(completion.seconds)
    return hang_up(request) if cut else web.json_response(completion.whole())


async def _stream(request: web.Request, completion: Completion, cut: bool) -> web.StreamResponse:
    response = web.StreamResponse(headers=_EVENT_STREAM)
    with suppress(ConnectionError):  # A caller may well stop listening.
        await response.prepare(request)
        for chunk in completion.chunks():
            if isinstance(chunk, dict):
                await response.write(_event(chunk))
            else:
                await asyncio.sleep(chunk)
        if cut:
            hang_up(request)
            return response
        for chunk in completion.closing_chunks():
            await response.write(_event(chunk))
        await response.write(b"data: [DONE]\n\n")
    return response


def _event(chunk: Json) -> bytes:
    # A lone surrogate cannot be UTF-8, so it goes as the JSON escape that stands for it.
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode(errors="backslashreplace")
