"""The sign-in pages, and the parts that other pages share."""

from collections.abc import Collection
from html import escape
from pathlib import Path
from string import Template

from aiohttp import web

from nyxid_sandbox.accounts import Account, OAuthClient
from nyxid_sandbox.services import Service

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
    ),
}
_TEMPLATES = {
    path.stem: Template(path.read_text(encoding="utf-8"))
    for path in Path(__file__).with_name("templates").glob("*.html")
}


class Markup(str):
    """Text that is HTML already. Any other text is escaped when it enters a template."""


def pick_account(client: str, accounts: list[Account], *, unknown_id: bool) -> web.Response:
    choices = [render("account", id=a.id, name=a.name, email=a.email) for a in accounts]
    content = render(
        "pick_account",
        client=client,
        accounts=Markup("".join(choices)),
        problem="No active account has that id." if unknown_id else "",
    )
    return page("Choose an account", content, 400 if unknown_id else 200)


def consent(
    client: OAuthClient,
    account: Account,
    scope: str,
    services: list[Service],
    requested_ids: Collection[str],
) -> web.Response:
    choices = [service_choice(account, each, each.id in requested_ids) for each in services]
    content = render(
        "consent",
        client=client.name,
        account_id=account.id,
        name=account.name,
        email=account.email,
        scope=scope,
        services=Markup("".join(choices)) or message("You have no services yet."),
    )
    return page(f"Allow {client.name}?", content)


def refusal(reason: str) -> web.Response:
    return page("This sign-in cannot go on", message(reason), 400)


def message(text: str) -> Markup:
    return render("message", text=text)


def service_choice(account: Account, service: Service, requested: bool) -> Markup:
    notes = [service.slug, "personal" if service.owner_id == account.id else "organisation"]
    if requested:
        notes.append("required by the app")
    return render(
        "service",
        id=service.id,
        label=service.label,
        notes=" · ".join(notes),
        state="checked disabled" if requested else "",
    )


def page(title: str, content: Markup, status: int = 200) -> web.Response:
    text = render("page", title=title, content=content)
    return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)


def render(template: str, /, **values: str) -> Markup:
    safe = {name: v if isinstance(v, Markup) else escape(v) for name, v in values.items()}
    return Markup(_TEMPLATES[template].substitute(safe))
