"""The accounts and services that are there when the sandbox starts."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from nyxid_sandbox.accounts import Account, ApiKey, OAuthClient
from nyxid_sandbox.oidc.protocol import BINDING_SCOPE, DEFAULT_SCOPES
from nyxid_sandbox.providers import code_runner, demo_skills, ornn, quota_ledger, tracker
from nyxid_sandbox.providers.notes import Notes
from nyxid_sandbox.providers.remote import Remote
from nyxid_sandbox.providers.skill_registry import SkillRegistry
from nyxid_sandbox.services import Service
from nyxid_sandbox.services_file import DeclaredService
from nyxid_sandbox.wire import Json, stable_id
from nyxid_sandbox.world import World, may_use

PEOPLE = {
    "owner": "00000000-0000-4000-8000-000000000001",
    "teammate": "00000000-0000-4000-8000-000000000002",
    "outsider": "00000000-0000-4000-8000-000000000003",
}
ORGANISATION_ID = "00000000-0000-4000-8000-000000000004"
SLUGS = ("tracker", "team-tracker", "notes", "quota", code_runner.CATALOG_SLUG, ornn.SLUG)

CLIENT_ID = "aevatar-connect"
BROKER_CLIENT_ID = "aevatar-connect-broker"
CLIENT_SECRET = "sandbox-client-secret"

_PERSONAL_ISSUES: list[Json] = [
    {"title": "Sign-in page forgets where you were going", "labels": ["bug", "web"]},
    {"title": "Export invoices as CSV", "body": "One row per line item.", "labels": ["feature"]},
    {"title": "Search is slow on large projects", "labels": ["bug", "performance"]},
]
_TEAM_ISSUES: list[Json] = [
    {"title": "Renew the staging certificate", "labels": ["operations"]},
    {"title": "Write the on-call handbook", "labels": ["docs"]},
]
_INVENTORY_TOOL = "nyxid_service_inventory"
_MODEL_LINES: list[Json] = [
    {"offered": _INVENTORY_TOOL, "round": 0, "tool_calls": [{"name": _INVENTORY_TOOL}]},
    # What `aevatar doctor` offers.
    {"offered": "get_check_word", "round": 0, "tool_calls": [{"name": "get_check_word"}]},
    {"answer": "This is the sandbox's scripted stand-in, not a model. It always says this."},
]


def populate(
    world: World, declared: Iterable[DeclaredService], redirect_uris: Collection[str]
) -> None:
    owner, teammate, _ = (
        world.add_account(Account(id=id, name=role.title(), email=f"{role}@example.test"))
        for role, id in PEOPLE.items()
    )
    for id in PEOPLE.values():
        world.accounts[id].model_script.lines = _MODEL_LINES
    organisation = world.add_account(Account.organisation(ORGANISATION_ID, "Demo organisation"))
    owner.roles[organisation.id] = "admin"
    teammate.roles[organisation.id] = "member"

    registry = SkillRegistry()
    refs = demo_skills.publish(registry, owner.id)
    for service, skill in (
        (_tracker(owner, "tracker", "Personal tracker", _PERSONAL_ISSUES), "tracker-issues"),
        (_tracker(organisation, "team-tracker", "Team tracker", _TEAM_ISSUES), "tracker-issues"),
        (_notes(owner), "keeping-notes"),
    ):
        service.catalog_skill_refs = [refs[skill]]
        world.add_service(service)
    world.add_service(_quota(owner))
    world.add_service(_code_runner(owner))
    for person in (owner, teammate):
        world.add_service(_ornn(person, registry))
    for each in declared:
        world.add_service(_remote(owner, each))

    scopes = (*DEFAULT_SCOPES, "proxy", "offline_access")
    world.clients[CLIENT_ID] = OAuthClient(
        CLIENT_ID, "Aevatar Connect", CLIENT_SECRET, scopes, set(redirect_uris)
    )
    world.clients[BROKER_CLIENT_ID] = replace(
        world.clients[CLIENT_ID],
        id=BROKER_CLIENT_ID,
        scopes=(*scopes, BINDING_SCOPE),
        redirect_uris=set(redirect_uris),
        is_broker=True,
    )


def register_keys(world: World) -> None:
    """Make the demo keys of an earlier run work without being fetched again."""
    for role in PEOPLE:
        agent_key(world, role)


def agent_key(world: World, role: str) -> str:
    return world.add_key(key_for(world, role), world.state.derive(f"agent key of {role}"))


def key_for(world: World, role: str) -> ApiKey:
    account = world.accounts[PEOPLE[role]]
    usable = (each.id for each in world.services_visible_to(account) if may_use(account, each))
    return ApiKey(id=stable_id("key", role), owner_id=account.id, service_ids=frozenset(usable))


def _tracker(owner: Account, slug: str, label: str, issues: list[Json]) -> Service:
    provider = tracker.Tracker(honours_idempotency_key=True)
    for issue in issues:
        provider.add_issue(issue)
    return Service(
        id=stable_id("service", slug),
        owner_id=owner.id,
        slug=slug,
        label=label,
        provider=provider,
        catalog_slug=tracker.CATALOG_SLUG,
        operations=tracker.OPERATIONS,
    )


def _notes(owner: Account) -> Service:
    provider = Notes(honours_idempotency_key=True)
    provider.add_note({"text": "A note is any JSON object."})
    return Service(
        id=stable_id("service", "notes"),
        owner_id=owner.id,
        slug="notes",
        label="Notes",
        provider=provider,
        # Only a catalog entry can pin a skill. This one has no API description.
        catalog_slug="demo-notes",
    )


def _quota(owner: Account) -> Service:
    return Service(
        id=stable_id("service", "quota"),
        owner_id=owner.id,
        slug="quota",
        label="Quota ledger",
        provider=quota_ledger.QuotaLedger(),
        catalog_slug=quota_ledger.CATALOG_SLUG,
        operations=quota_ledger.OPERATIONS,
    )


def _code_runner(owner: Account) -> Service:
    return Service(
        id=stable_id("service", code_runner.CATALOG_SLUG),
        owner_id=owner.id,
        slug=code_runner.CATALOG_SLUG,
        label="Code runner",
        provider=code_runner.CodeRunner(),
        catalog_slug=code_runner.CATALOG_SLUG,
        facts={"auth_method": "none"},
    )


def _ornn(person: Account, registry: SkillRegistry) -> Service:
    return Service(
        id=stable_id("service", ornn.SLUG, person.id),
        owner_id=person.id,
        slug=ornn.SLUG,
        label="Ornn skills",
        provider=ornn.Ornn(registry, person.id),
        catalog_slug=ornn.SLUG,
    )


def _remote(owner: Account, declared: DeclaredService) -> Service:
    return Service(
        id=stable_id("service", declared.slug),
        owner_id=owner.id,
        slug=declared.slug,
        label=declared.label,
        provider=Remote(declared.base_url, declared.credential_headers),
        catalog_slug=declared.catalog_slug,
        operations=declared.operations,
    )
