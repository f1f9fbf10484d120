"""The consent page, the way back to the host, and the hosts on an agent's page."""

from collections.abc import Iterable
from itertools import count
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from authlib.oauth2 import OAuth2Error
from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from connected_services.agents import access, actions
from connected_services.callers import names
from connected_services.callers.caller import Caller
from connected_services.limits import AGENT_NAME_CHARS
from connected_services.models import Agent
from console.pages.agent_form import AgentForm
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from host_sign_in import clients, grants, redirects
from host_sign_in.models import Client, Grant
from host_sign_in.server import read_authorization_request

_NEW = "new"


@require_http_methods(["GET", "POST"])
def consent(request: HttpRequest) -> HttpResponse:
    person = person_of(request)
    try:
        if request.method == "GET":
            clients.prepare_for_consent(request.GET.get("client_id", ""))
        asked = read_authorization_request(request, person)
    except OAuth2Error as error:
        return _unusable(request, error)
    if "deny" in request.POST:
        answer = [("error", "access_denied"), ("state", asked.state)]
        return _leave(request, "Nothing was allowed", asked.redirect_uri, answer)

    agents = {str(agent.pk): agent for agent in grants.agents_offered_to(person)}
    earlier = _agent_last_used_by(asked.client, agents.values())
    chosen = request.POST.get("agent", str(earlier.pk) if earlier else _NEW)
    form = AgentForm(person, request.POST if request.POST and chosen == _NEW else None)
    form.use_required_attribute = False
    problem = None
    if request.POST and (chosen != _NEW or form.is_valid()):
        try:
            agent = (
                actions.create(person, **form.settings()) if form.is_bound else agents.get(chosen)
            )
            if not agent:
                raise access.not_found()
            # A form's redirect is stored for a second press, so it must not hold the code.
            return redirect("host_sign_in:allowed", grants.allow(person, agent, asked).pk)
        except Refusal as refusal:
            problem = refusal.wording
    form.fields["name"].initial = _free_name(person, asked.client)
    context = {
        "asked": asked,
        "destination": redirects.describe(asked.redirect_uri),
        "agents": [(agent, _services_of(agent, form)) for agent in agents.values()],
        "earlier": earlier,
        "chosen": chosen if chosen in agents else _NEW,
        "form": form,
        "problem": problem,
    }
    return _page(request, "consent", "Connect a host", context, 400 if request.POST else 200)


@require_GET
def allowed(request: HttpRequest, grant_id: UUID) -> HttpResponse:
    theirs = Grant.objects.filter(agent__owner=person_of(request).subject)
    grant = get_object_or_404(theirs, pk=grant_id)
    is_live = theirs.live().filter(pk=grant_id).exists()
    # A host that got its code again might exchange it again, and so revoke its own tokens.
    if grant.refresh_digest or not is_live:
        title = "The host is signed in" if is_live else "This sign-in has ended"
        return _page(request, "done", title, {"grant": grant, "is_live": is_live})
    answer = [("code", grants.code_of(grant)), ("state", grant.state)]
    return _leave(request, "Allowed", grant.redirect_uri, answer)


@require_POST
def sign_out(request: HttpRequest, grant_id: UUID) -> HttpResponse:
    person = person_of(request)
    grant = get_object_or_404(Grant, pk=grant_id, agent__in=access.visible_agents(person))
    grants.sign_out(person, grant)
    messages.success(request, "The host is signed out.")
    return redirect(grant.agent)


def hosts_panel(request: HttpRequest, agent: Agent) -> str:
    signed_in = Grant.objects.live().filter(agent=agent).select_related("client")
    context = {"grants": signed_in.order_by("created_at")}
    return render_to_string("admin/hosts/panel.html", context, request)


def _leave(
    request: HttpRequest, title: str, redirect_uri: str, answer: list[tuple[str, str]]
) -> HttpResponse:
    """Send the browser to the host from a page of ours, and not by a form's redirect.

    Browsers apply `form-action` to every redirect after a form, the host's own included, and a
    policy cannot name `[::1]`. This way any allowed URI works, and the policy stays `'self'`.
    """
    url = _answer_url(redirect_uri, answer)
    context = {"url": url, "destination": redirects.describe(redirect_uri)}
    response = _page(request, "leaving", title, context)
    response["Refresh"] = f"0; url={url}"
    return response


def _unusable(request: HttpRequest, error: OAuth2Error) -> HttpResponse:
    # Anyone can register a redirect URI, so following it unasked would be an open redirect.
    context = {"code": error.error, "cause": error.get_error_description()}
    if uri := error.redirect_uri:
        context |= {
            "url": _answer_url(uri, error.get_body()),
            "destination": redirects.describe(uri),
        }
    return _page(request, "unusable", "This host cannot sign in", context, 400)


def _answer_url(redirect_uri: str, answer: list[tuple[str, str]]) -> str:
    given = [(name, value) for name, value in answer if value]
    query = urlencode([*given, ("iss", settings.PUBLIC_URL)])
    return f"{redirect_uri}{'&' if '?' in redirect_uri else '?'}{query}"


def _page(
    request: HttpRequest, name: str, title: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    shared = admin.site.each_context(request) | {"title": title, "menu": None}
    return render(request, f"admin/hosts/{name}.html", shared | context, status=status)


def _agent_last_used_by(client: Client, agents: Iterable[Agent]) -> Agent | None:
    # By the client's id, because any host can take another's name.
    latest = client.grants.filter(agent__in=agents).order_by("created_at").last()
    return latest.agent if latest else None


def _free_name(person: Caller, client: Client) -> str:
    # Without a colon it cannot look like a caller id, which no number would make free.
    words = "".join(filter(str.isprintable, client.name.replace(":", " "))).split()
    name = " ".join(words)[: AGENT_NAME_CHARS - 5].strip() or "MCP host"
    numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(each for each in numbered if names.is_free(Agent(owner=person.subject, name=each)))


def _services_of(agent: Agent, form: AgentForm) -> list[str]:
    labels = {each.instance.user_service_id: each.instance.label for each in form.listings}
    service_ids = agent.key.service_ids if agent.key else []
    return [labels.get(each, "a service that is not listed") for each in service_ids]
