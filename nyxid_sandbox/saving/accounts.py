"""Saves accounts, and the sessions, keys and apps that act for them."""

from datetime import datetime

from nyxid_sandbox.accounts import Account, ApiKey, Binding, KeyTrace, OAuthClient, Session
from nyxid_sandbox.proxy.desk import Desk
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import World

_PLAIN = (
    *("id", "name", "email", "email_verified", "is_active", "roles"),
    *("access_token_seconds", "refresh_reuse_seconds"),
)


def dump(world: World) -> Json:
    return {
        "accounts": [_dump_account(account) for account in world.accounts.values()],
        "service_account_owners": world.service_account_owners,
        "clients": list(world.clients.values()),
        "keys": world.keys,
        "key_traces": world.key_traces,
        "revoked": world.revoked,
    }


def load(world: World, saved: Json) -> None:
    for each in saved["accounts"]:
        _load_account(world, each)
    world.service_account_owners |= saved["service_account_owners"]
    for each in saved["clients"]:
        typed = {"scopes": tuple(each["scopes"]), "redirect_uris": set(each["redirect_uris"])}
        # The demo's clients keep the redirect URIs of this run's command line.
        world.clients.setdefault(each["id"], OAuthClient(**each | typed))
    for known_as, each in saved["keys"].items():
        world.index_key(known_as, _key(each))
    world.key_traces |= {id: KeyTrace(**each) for id, each in saved["key_traces"].items()}
    world.revoked.update(saved["revoked"])


def _dump_account(account: Account) -> Json:
    # A broker binding shares its session with the account, so that one revocation ends both.
    session_ids = {id(session): session_id for session_id, session in account.sessions.items()}
    desk = account.desk
    return {
        "plain": {name: getattr(account, name) for name in _PLAIN},
        "consented_clients": account.consented_clients,
        "sessions": account.sessions,
        "bindings": [
            vars(binding) | {"session": session_ids[id(binding.session)]}
            for binding in account.bindings
        ],
        "desk": {"settings": desk.settings, "configs": desk.configs, "grants": desk.grants},
    }


def _load_account(world: World, saved: Json) -> None:
    account = Account(
        **saved["plain"],
        consented_clients=set(saved["consented_clients"]),
        sessions={id: Session(**each) for id, each in saved["sessions"].items()},
        desk=Desk(**saved["desk"]),
    )
    if demo_account := world.accounts.get(account.id):
        account.model_script = demo_account.model_script
    for each in saved["bindings"]:
        binding = Binding(**each | {"session": account.sessions[each["session"]]})
        world.bindings[binding.id] = binding
        account.bindings.append(binding)
    world.add_account(account)


def _key(saved: Json) -> ApiKey:
    typed: Json = {
        name: frozenset(saved[name])
        for name in ("service_ids", "node_ids")
        if saved[name] is not None
    }
    typed["expires_at"] = saved["expires_at"] and datetime.fromisoformat(saved["expires_at"])
    return ApiKey(**saved | typed)
