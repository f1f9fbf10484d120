from abc import ABC, abstractmethod

from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.wire import Json


class TransportError(Exception):
    """The provider could not be reached, or its answer did not arrive whole."""


class Provider(ABC):
    base_url: URL

    @abstractmethod
    async def send(self, request: ProviderRequest) -> Reply: ...

    def records(self) -> dict[str, list[Json]]:
        """What the provider has stored, by kind, its main kind first."""
        return {}

    async def close(self) -> None:
        """Release any connections."""
        return

    def is_own(self, url: URL) -> bool:
        base = self.base_url
        return (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
