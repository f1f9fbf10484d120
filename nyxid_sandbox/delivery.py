"""Writes a reply to the caller: at once, slowly, or only in part."""

import asyncio
import math
from contextlib import suppress

from aiohttp import web

from nyxid_sandbox.faults import hang_up
from nyxid_sandbox.messages import Reply

DRIP_PIECES = 20


async def deliver(request: web.Request, reply: Reply) -> web.StreamResponse:
    if not reply.drip_seconds and reply.cut_after_bytes is None:
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    response = web.StreamResponse(status=reply.status, headers=reply.headers)
    response.content_length = len(reply.body)
    with suppress(ConnectionError):  # A caller may well give up on a slow answer.
        await response.prepare(request)
        pieces = _split(reply.body[: reply.cut_after_bytes])
        for piece in pieces:
            await asyncio.sleep(reply.drip_seconds / len(pieces))
            await response.write(piece)
    if reply.cut_after_bytes is not None:
        hang_up(request)
    return response


def _split(body: bytes) -> list[bytes]:
    size = math.ceil(len(body) / DRIP_PIECES) or 1
    return [body[start : start + size] for start in range(0, len(body), size)]
