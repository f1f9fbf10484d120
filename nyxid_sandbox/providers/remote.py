"""A real HTTP API, reached over the network."""

import aiohttp
from yarl import URL

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.base import Provider, TransportError

CONNECT_SECONDS = 10
# Shorter than servers keep an idle connection, so that none is closed just as it is reused.
KEEP_ALIVE_SECONDS = 1
MAX_RESPONSE_BYTES = 100 * 1024 * 1024


def parse_base_url(text: str) -> URL:
    advice = "'base_url' must be an http or https address, such as https://api.example.com/v1"
    try:
        url = URL(text)
    except ValueError as error:
        raise SetupError(advice) from error
    if url.scheme not in ("http", "https") or not url.host or len(text.split()) != 1:
        raise SetupError(advice)
    if url.user or url.password or url.query_string or url.fragment:
        raise SetupError("'base_url' cannot hold a user name, a password, a query or a fragment")
    return url


class Remote(Provider):
    def __init__(self, base_url: URL, credential_headers: dict[str, str]) -> None:
        self.base_url = base_url
        self._credential_headers = credential_headers
        self._session: aiohttp.ClientSession | None = None

    async def send(self, request: ProviderRequest) -> Reply:
        # A redirect may lead to another host, which has no business with the credential.
        credential = self._credential_headers if self.is_own(request.url) else {}
        try:
            async with self._open_session().request(
                request.method,
                request.url,
                headers=request.headers | credential,
                data=request.body or None,
                allow_redirects=False,
            ) as response:
                headers = {name.lower(): value for name, value in response.headers.items()}
                return Reply(response.status, headers, await _read_body(response))
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise TransportError(type(error).__name__) from error

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _open_session(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS),
                middlewares=[_send_once],
                timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=("User-Agent", "Accept-Encoding", "Content-Type"),
                auto_decompress=False,
            )
        return self._session


async def _send_once(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Hide a broken connection from aiohttp, which would send a PUT or DELETE a second time."""
    try:
        return await handler(request)
    except aiohttp.ClientError as error:
        raise TransportError(type(error).__name__) from error


async def _read_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise TransportError(f"the response is over {MAX_RESPONSE_BYTES} bytes")
    return bytes(body)
