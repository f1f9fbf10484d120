"""Everything the sandbox knows, indexed so that no lookup grows with the number of accounts."""

import secrets
from collections import defaultdict
from collections.abc import Iterator

from aiohttp import web

from nyxid_sandbox.accounts import Account, ApiKey, Binding, KeyTrace, OAuthClient, Traffic
from nyxid_sandbox.oidc.codes import AuthorizationCodes
from nyxid_sandbox.providers.base import Provider
from nyxid_sandbox.rate_limit import ServerRateLimit
from nyxid_sandbox.relay.records import Relay
from nyxid_sandbox.services import Service
from nyxid_sandbox.state import State
from nyxid_sandbox.tokens import Signer
from nyxid_sandbox.wire import fingerprint, sha256_hex, timestamp

SHOWN_DIGITS = 8


class World:
    def __init__(self, url: str, state: State) -> None:
        self.url = url
        self.state = state
        self.signer = Signer(url, state.signing_key)
        self.accounts: dict[str, Account] = {}
        self.service_account_owners: dict[str, str] = {}
        self.services: dict[str, Service] = {}
        self.clients: dict[str, OAuthClient] = {}
        self.codes = AuthorizationCodes()
        self.bindings: dict[str, Binding] = {}
        self.relay = Relay()
        self.anonymous_traffic = Traffic()
        self.rate_limit: ServerRateLimit | None = None
        # Credentials are known by fingerprint only.
        self.keys: dict[str, ApiKey] = {}
        self.revoked: set[str] = set()
        # By key id.
        self.key_traces: dict[str, KeyTrace] = {}
        # By service id. The credentials are those given to a management route.
        self.connected_at: dict[str, str] = {}
        self.stored_credentials: dict[str, str] = {}
        self.retired_providers: list[Provider] = []
        self._keys_by_owner: defaultdict[str, dict[str, ApiKey]] = defaultdict(dict)
        self._services_by_owner: defaultdict[str, list[Service]] = defaultdict(list)

    def add_account(self, account: Account) -> Account:
        self.accounts[account.id] = account
        return account

    def add_service(self, service: Service) -> Service:
        self.services[service.id] = service
        self._services_by_owner[service.owner_id].append(service)
        self.connected_at[service.id] = timestamp()
        return service

    def remove_service(self, service: Service) -> None:
        """Deactivate a service and remove it from listings. Its journals are kept."""
        service.facts["is_active"] = False
        self.stored_credentials.pop(service.id, None)
        self._services_by_owner[service.owner_id].remove(service)

    def is_listed(self, service: Service) -> bool:
        return any(each is service for each in self._services_by_owner[service.owner_id])

    def add_key(self, key: ApiKey, secret: str | None = None) -> str:
        """Register a key and return its full value."""
        secret = secret or secrets.token_hex(32)
        value = key.prefix + secret
        # NyxID lists an unrestricted key without its `nyx_`.
        shown = key.prefix.removeprefix("nyx_") + secret[:SHOWN_DIGITS]
        self.key_traces[key.id] = KeyTrace(shown, sha256_hex(value))
        self.index_key(fingerprint(value), key)
        return value

    def index_key(self, known_as: str, key: ApiKey) -> None:
        self.keys[known_as] = key
        self._keys_by_owner[key.owner_id][known_as] = key

    def keys_of(self, owner_id: str) -> list[ApiKey]:
        keys = self._keys_by_owner.get(owner_id, {})
        return [key for known_as, key in keys.items() if known_as not in self.revoked]

    def live_key(self, owner_id: str, key_id: str | None) -> ApiKey | None:
        keys = self.keys_of(owner_id)
        return next((key for key in keys if key.id == key_id and not key.has_expired), None)

    def revoke_key(self, key: ApiKey) -> None:
        keys = self._keys_by_owner[key.owner_id]
        self.revoked.update(known_as for known_as, each in keys.items() if each.id == key.id)

    def services_visible_to(self, account: Account) -> Iterator[Service]:
        """The account's own services, then those of its organisations."""
        for owner_id in (account.id, *account.roles):
            yield from self._services_by_owner.get(owner_id, ())


def may_use(account: Account, service: Service) -> bool:
    if service.owner_id == account.id:
        return True
    role = account.roles.get(service.owner_id)
    return role == "admin" or (role == "member" and not service.facts["admin_only"])


def may_manage(account: Account, owner_id: str) -> bool:
    return owner_id == account.id or account.roles.get(owner_id) == "admin"


WORLD = web.AppKey("world", World)
