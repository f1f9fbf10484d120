"""Small stand-ins for the pages of NyxID's console that links lead to."""

from urllib.parse import parse_qsl

from aiohttp import web
from multidict import MultiDict, MultiMapping

from nyxid_sandbox import demo
from nyxid_sandbox.accounts import Account
from nyxid_sandbox.api import agent_keys, connections
from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.oidc import pages
from nyxid_sandbox.oidc.pages import Markup, message, page, render
from nyxid_sandbox.wire import API_PREFIX, Json, new_id
from nyxid_sandbox.world import WORLD, World, may_use

routes = web.RouteTableDef()

Form = MultiMapping[str]


@routes.get("/keys")
async def choose_account(request: web.Request) -> web.Response:
    return _account_picker(request.app[WORLD], unknown_id=False)


@routes.post("/keys")
async def act(request: web.Request) -> web.Response:
    world, query = request.app[WORLD], request.query
    # There is no password, so nothing else keeps another site's form from acting here.
    if request.headers.get("Origin", str(request.url.origin())) != str(request.url.origin()):
        raise web.HTTPForbidden
    form: Form = MultiDict(parse_qsl(await request.text(), keep_blank_values=True))
    account = world.accounts.get(form.get("account", "").strip())
    if account is None or not account.is_active:
        return _account_picker(world, unknown_id=True)
    try:
        match query.get("action"):
            case "add-service":
                return _connect(world, account, query.get("slug", ""), form)
            case "create-key":
                return _create_key(world, account, form)
        return _rotate_key(world, account, form)
    except NyxIdError as error:
        return page("That did not work", message(str(error)), error.status)


@routes.get("/approvals/history")
async def approvals(request: web.Request) -> web.Response:
    advice = f"The sandbox lists and decides these at {API_PREFIX}/approvals/requests."
    return page("Approvals", message(advice))


def _account_picker(world: World, *, unknown_id: bool) -> web.Response:
    people = [world.accounts[id] for id in demo.PEOPLE.values()]
    return pages.pick_account("your services and keys", people, unknown_id=unknown_id)


def _connect(world: World, account: Account, slug: str, form: Form) -> web.Response:
    if "confirm" not in form:
        note = message("The sandbox makes up a credential, and contacts no real service.")
        return _form(f"Connect {slug}", account, [note, _field("label", "Label", slug)], "Connect")
    order = {"service_slug": slug, "label": form.get("label", slug), "credential": new_id()}
    service = connections.connect(world, account, order)
    return page("Connected", message(f"{service.label} is connected. You can close this page."))


def _create_key(world: World, account: Account, form: Form) -> web.Response:
    if "confirm" not in form:
        usable = (each for each in world.services_visible_to(account) if may_use(account, each))
        choices = [pages.service_choice(account, each, requested=False) for each in usable]
        return _form("Create a key", account, [_field("name", "Name", ""), *choices], "Create")
    order = {
        "name": form.get("name", ""),
        "scopes": "proxy",
        "allowed_service_ids": form.getall("service", []),
        "allow_all_nodes": True,
    }
    return _show_once(agent_keys.issue(world, account, order))


def _rotate_key(world: World, account: Account, form: Form) -> web.Response:
    if "confirm" in form:
        return _show_once(agent_keys.rotate(world, account, form.get("key", "")))
    keys = [render("key", id=key.id, name=key.name) for key in world.keys_of(account.id)]
    if not keys:
        return page("Your keys", message("You have no keys yet."))
    return _form("Your keys", account, keys, "Rotate")


def _show_once(key: Json) -> web.Response:
    content = message("Copy it now: it is not shown again.") + message(key["full_key"])
    return page(f"The key {key['name']}", Markup(content))


def _field(name: str, label: str, value: str) -> Markup:
    return render("field", name=name, label=label, value=value)


def _form(title: str, account: Account, parts: list[Markup], verb: str) -> web.Response:
    content = render(
        "console", account_id=account.id, name=account.name, parts=Markup("".join(parts)), verb=verb
    )
    return page(title, content)
