"""Elicitation under 2026-07-28: the host repeats its request, with a state that names the call."""

from dataclasses import asdict, dataclass, replace
from uuid import UUID

from django.core import signing

from agent_tools import limits
from agent_tools.mcp import revisions, tools
from agent_tools.mcp.elicitation import offers
from agent_tools.mcp.exchange import Exchange
from agent_tools.mcp.jsonrpc import INVALID_PARAMS, Json, ProtocolError, Request
from connected_services.api.formats import usable_arguments
from connected_services.execution import actions, capacity
from connected_services.models.call import Call, Status
from foundation.digests import digest
from foundation.text import json_text, parse_json

_KEY = "approval"


@dataclass(frozen=True)
class State:
    """It does not expire, since it only reads a call that its holder may read anyway."""

    call_id: str
    url: str
    is_replay: bool
    rounds: int = 0
    is_accepted: bool = False
    # `Offer.batch`, as text that keeps every digit. A refusal in it is stored nowhere else.
    batch: str = "null"


def call_tool(exchange: Exchange, request: Request) -> Json:
    if any(request.params.get(name) is not None for name in ("requestState", "inputResponses")):
        return _continue(exchange, request)
    result = tools.call_tool(exchange, request)
    is_declared = offers.is_declared_in(request.meta[revisions.CAPABILITIES])
    if is_declared and (offer := offers.offer_for(exchange, request, result)):
        state = State(str(offer.call.pk), offer.url, offer.is_replay, batch=json_text(offer.batch))
        return _input_required(exchange, request, state, offer.call)
    return result


def _continue(exchange: Exchange, request: Request) -> Json:
    """Answer a repeat from the call that the first request made. The tool does not run again."""
    state, action = _read_state(exchange, request), _action_in(request)
    if action == offers.ACCEPT:
        state = replace(state, is_accepted=True)
    elif action:
        actions.dismiss_link(exchange.caller, UUID(state.call_id))
    call = actions.get_call(exchange.caller, UUID(state.call_id))
    batch = parse_json(state.batch)
    seconds = 0 if _must_ask(state, call) else exchange.wait(limits.ELICITATION_ROUND_WAIT)
    call, is_over = offers.wait(exchange, call, batch, capacity.wait_until, seconds)
    if is_over or state.rounds >= limits.ELICITATION_ROUNDS:
        return offers.final_result(exchange, call, batch, is_replay=state.is_replay)
    return _input_required(exchange, request, state, call)


def _must_ask(state: State, call: Call) -> bool:
    return call.status == Status.APPROVAL_REQUIRED and not state.is_accepted


def _input_required(exchange: Exchange, request: Request, state: State, call: Call) -> Json:
    """Without `inputRequests`, the host comes back at once and does not disturb the person."""
    following = asdict(replace(state, rounds=state.rounds + 1))
    result: Json = {
        "resultType": "input_required",
        "requestState": _signer(exchange, request).sign_object(following, compress=True),
    }
    if _must_ask(state, call):
        asked = {"method": offers.METHOD, "params": offers.params(state.url)}
        result["inputRequests"] = {_KEY: asked}
    return result


def _read_state(exchange: Exchange, request: Request) -> State:
    try:
        return State(**_signer(exchange, request).unsign_object(request.text("requestState")))
    except (signing.BadSignature, UnicodeError) as error:
        message = (
            "`requestState` was not given to this caller for this tool and these arguments. "
            "Nothing was run now. The first request's call may still be waiting: do not repeat it."
        )
        raise ProtocolError(INVALID_PARAMS, message) from error


def _signer(exchange: Exchange, request: Request) -> signing.Signer:
    # Otherwise one write's receipt could be returned as the result of another.
    arguments = usable_arguments(request.params.get("arguments") or {})
    name = usable_arguments(request.text("name"))
    asked = [*exchange.caller.identity, exchange.tool_set.name, name, arguments]
    return signing.Signer(salt=digest("aevatar.request-state.v1", asked))


def _action_in(request: Request) -> str | None:
    match request.params.get("inputResponses"):
        case None:
            return None
        case dict() as answers if _KEY not in answers:
            return None
        case {"approval": {"action": str(action)}} if action in offers.ACTIONS:
            return action
    message = f"`inputResponses.{_KEY}.action` must be one of: {', '.join(offers.ACTIONS)}."
    raise ProtocolError(INVALID_PARAMS, message)
