"""Calls a provider, following its redirects as NyxID does."""

import hashlib
import logging
from dataclasses import replace

from yarl import URL

from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.base import TransportError
from nyxid_sandbox.services import Service

logger = logging.getLogger(__name__)

MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_PRIVATE = ("authorization", "cookie", "proxy-authorization")


def record_arrival(service: Service, request: ProviderRequest) -> None:
    size, digest = len(request.body), hashlib.sha256(request.body).hexdigest()
    entry = request.describe() | {"body_size": size, "body_sha256": digest}
    service.provider_journal.add(entry, size)


async def send(service: Service, request: ProviderRequest) -> Reply:
    try:
        return await service.provider.send(request)
    except TransportError as error:
        # NyxID tells the caller nothing, so this line is the only clue to a wrong base_url.
        logger.warning("no answer from the provider of %s: %s", service.slug, error)
        raise NyxIdError(1006) from error


async def follow_redirects(service: Service, request: ProviderRequest, reply: Reply) -> Reply:
    redirects = 0
    while reply.status in _REDIRECTS and "location" in reply.headers:
        redirects += 1
        if redirects > MAX_REDIRECTS:
            raise NyxIdError(1006)
        request = _redirected(request, reply)
        if not service.provider.is_own(request.url):
            # A credential in any other header goes along, as it does in NyxID.
            kept = {name: value for name, value in request.headers.items() if name not in _PRIVATE}
            request = replace(request, headers=kept)
        record_arrival(service, request)
        reply = await send(service, request)
    return reply


def _redirected(request: ProviderRequest, reply: Reply) -> ProviderRequest:
    try:
        url = request.url.join(URL(reply.headers["location"]))
    except ValueError as error:
        raise NyxIdError(1006) from error
    becomes_get = reply.status == 303 or (reply.status in (301, 302) and request.method == "POST")
    if not becomes_get or request.method == "HEAD":
        return replace(request, url=url)
    headers = {name: value for name, value in request.headers.items() if name != "content-type"}
    return ProviderRequest("GET", url, headers, b"")
