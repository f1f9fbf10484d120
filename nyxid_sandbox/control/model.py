from aiohttp import web

from nyxid_sandbox.control.orders import FLAG, SECONDS, TEXT, TIMES, look_up, read_order, shape
from nyxid_sandbox.world import WORLD

routes = web.RouteTableDef()

_COUNT = {"type": "integer", "minimum": 0}
_CALL = shape("name", name=TEXT, arguments={"type": ["object", "string"]}, id=TEXT)
_PIECE = {"anyOf": [TEXT, SECONDS, shape("reasoning", reasoning=TEXT)]}
_USAGE = shape("prompt_tokens", "completion_tokens", prompt_tokens=_COUNT, completion_tokens=_COUNT)
_LINE = shape(
    when=TEXT,
    last=TEXT,
    round=_COUNT,
    offered=TEXT,
    times=TIMES,
    answer=TEXT,
    pieces={"type": "array", "items": _PIECE},
    tool_calls={"type": "array", "items": _CALL},
    finish_reason=TEXT,
    usage=_USAGE,
    delay=SECONDS,
    cut=FLAG,
) | {
    "anyOf": [{"required": [name]} for name in ("answer", "pieces", "tool_calls", "cut")],
    "not": {"required": ["answer", "pieces"]},
}
_SCRIPT = shape("lines", lines={"type": "array", "items": _LINE})


@routes.put("/users/{id}/model-script")
async def script_model(request: web.Request) -> web.Response:
    account = look_up(request.app[WORLD].accounts, request.match_info["id"], "account")
    account.model_script.lines = (await read_order(request, _SCRIPT))["lines"]
    return web.json_response({})
