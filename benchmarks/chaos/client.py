"""A client that outlasts the web server."""

import sys
import time
from typing import Any

import httpx

from tests.support.client import Api

# Seconds
PROXY_TIMEOUT = 5
RESEND_PAUSE = 0.2
# Enough to notice a lost worker twice: once sending, once reading back.
PATIENCE = 2 * (PROXY_TIMEOUT + 45)


class Resending(Api):
    """Sends a request again, as the write guarantees advise, after a 5xx or no response."""

    def __init__(self, credential: str, url: str, resent: set[httpx.Request]) -> None:
        super().__init__(credential, url)
        self._resent = resent

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                response = super().send(request, **options)
            except httpx.TransportError:
                pass
            else:
                if not response.is_server_error:
                    return response
                complain(request.url.path, response)
            self._resent.add(request)
            time.sleep(RESEND_PAUSE)
        raise TimeoutError(f"{request.url.path} was not answered within {PATIENCE} s")


def complain(subject: str, response: httpx.Response) -> None:
    print(f"{subject}: {response.status_code} {response.text}", file=sys.stderr)
