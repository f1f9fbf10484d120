import asyncio
from dataclasses import replace

from aiohttp import web

from nyxid_sandbox.callers import PROXY, Caller, Credential, identify
from nyxid_sandbox.delivery import deliver
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.faults import Fault, hang_up
from nyxid_sandbox.gate import check_rate
from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.proxy import downstream, headers, injection, routing
from nyxid_sandbox.proxy.approval import approval_failure, approval_request
from nyxid_sandbox.proxy.desk import HeldCall
from nyxid_sandbox.proxy.target import SLUG_PREFIX, Target
from nyxid_sandbox.services import Service
from nyxid_sandbox.wire import Json, new_id
from nyxid_sandbox.world import WORLD, World

# aiohttp routes HEAD along with GET.
METHODS = ("GET", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")


async def proxy(request: web.Request) -> web.StreamResponse:
    world = request.app[WORLD]
    target = Target.parse(request.raw_path)
    credential = Credential.presented_in(request.headers)
    caller = identify(world, credential)
    service = routing.addressed_service(world, caller, target)

    entry = _journal_entry(request, target, credential)
    if service is not None:
        service.proxy_journal.add(entry)
    try:
        caller = PROXY.admit(caller)
        check_rate(caller.account.traffic)
        service = routing.authorise(caller, service, target)
        routing.check_durable_grant(caller, request.headers)
        return await _relay(request, world, caller, service, target)
    except NyxIdError as error:
        entry["error_code"] = error.envelope["error_code"]
        raise


routes = [web.route(method, SLUG_PREFIX + r"{target:[\s\S]+}", proxy) for method in METHODS]


def _journal_entry(request: web.Request, target: Target, credential: Credential) -> Json:
    return {
        "method": request.method,
        "slug": target.slug,
        "path": target.path,
        "query": target.query,
        "via": target.via,
        "header_names": sorted({name.lower() for name in request.headers}),
        "headers": headers.forwarded(request.headers),
        "error_code": None,
        **credential.describe(),
    }


async def _relay(
    request: web.Request, world: World, caller: Caller, service: Service, target: Target
) -> web.StreamResponse:
    try:
        body = await request.read()
    except web.HTTPRequestEntityTooLarge as error:
        raise NyxIdError(11700) from error
    url = target.url_under(service.provider.base_url)
    added = injection.injected(world, caller, Credential.presented_in(request.headers), service)
    sent_on = headers.forwarded(request.headers) | added
    outgoing = ProviderRequest(request.method, url, sent_on, body)

    # aiohttp lets a handler run on when its caller hangs up, so from here the call is finished.
    if service.approval is not None:
        await service.approval.wait(world.url)
    await _consult_desk(world, caller, service, request.method, target.path)
    fault = service.faults.take(request.method, target.path)
    reply = await _exchange(service, outgoing, fault)
    if fault.nyxid_error:
        raise _injected_error(fault.nyxid_error, fault, world.url)
    if fault.drop or reply is None:
        return hang_up(request)

    relayed = headers.returned(reply.headers, service, url)
    relayed.setdefault("x-request-id", request.headers.get("X-Request-Id") or new_id())
    if caller.key_id:
        relayed["x-nyxid-agent-id"] = caller.key_id
    return await deliver(request, replace(reply, headers=relayed))


async def _consult_desk(
    world: World, caller: Caller, service: Service, method: str, path: str
) -> None:
    call = HeldCall(
        service_id=service.catalog_id or service.id,
        service_name=service.label,
        service_slug=service.slug,
        requester=caller.requester,
        method=method,
        path=path,
    )
    await world.accounts[service.owner_id].desk.pass_or_hold(call, world.url)


async def _exchange(service: Service, request: ProviderRequest, fault: Fault) -> Reply | None:
    """The provider's reply, or None if the fault keeps the request from it."""
    if fault.reaches_provider:
        downstream.record_arrival(service, request)
    if fault.delay_before:
        await asyncio.sleep(fault.delay_before)
    if not fault.reaches_provider:
        return None

    if fault.reply and fault.act:
        await downstream.send(service, request)
    reply = fault.reply or await downstream.send(service, request)
    if fault.delay_after:
        await asyncio.sleep(fault.delay_after)
    return await downstream.follow_redirects(service, request, reply)


def _injected_error(code: int, fault: Fault, nyxid_url: str) -> NyxIdError:
    if code == 7001:
        error = approval_failure("rejected", nyxid_url)
    else:
        fields = approval_request(nyxid_url) if code == 7000 else {}
        error = NyxIdError(code, retry_after=fault.retry_after, **fields)
    if fault.message is not None:
        error.envelope["message"] = fault.message
    return error
