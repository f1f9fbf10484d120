from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.views.decorators.http import require_POST

from approvals import standing as standing_approvals
from approvals.models import Rule
from connected_services import vault
from connected_services.agents import access, actions, pausing
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.execution import budgets
from connected_services.execution.policy import with_names
from connected_services.models import Agent, Call
from console import limits
from console.framework.base import PersonalAdmin
from console.framework.home import section
from console.framework.names import UNLISTED, account_names_of
from console.pages.agent_form import AgentForm
from console.sign_in.person import person_of
from foundation.hooks import Hook
from foundation.refusals import Refusal

RECENT_CALLS = 10
EXPIRY_WARNING = timedelta(days=14)

# Each returns the HTML of a card on an agent's page.
panels: Hook[[HttpRequest, Agent], str] = Hook()


@admin.register(Agent)
class AgentAdmin(PersonalAdmin):
    menu_position = 21

    def rows_for(self, person: Caller) -> QuerySet[Agent]:
        return access.visible_agents(person)

    def get_urls(self) -> list[URLPattern]:
        def action(route: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
            guarded = self.admin_site.admin_view(require_POST(view))
            return path(route, guarded, name=f"connected_services_agent_{name}")

        return [
            action("pause/", self.pause_all_view, "pause_all"),
            action("<uuid:object_id>/pause/", self.pause_view, "pause"),
            action("<uuid:object_id>/token/", self.token_view, "token"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        person = person_of(request)
        agents = list(self.rows_for(person))
        context = {
            "title": "Agents",
            "managed": [agent for agent in agents if agent.is_managed],
            "others": [agent for agent in agents if not (agent.is_managed or agent.is_unattended)],
            "unattended": [agent for agent in agents if agent.is_unattended],
            "all_paused": standing.has_paused_all(person.subject),
        }
        return self.page(request, "admin/agents/list.html", context)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        person = person_of(request)
        form = AgentForm(person, request.POST or None)
        if form.is_valid():
            try:
                return _hand_over_token(person, actions.create(person, **form.settings()))
            except Refusal as refusal:
                form.add_error(None, str(refusal.wording))
        context = {"title": "New agent", "form": form}
        return self.page(request, "admin/agents/new.html", context, 400 if form.errors else 200)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        person, agent = person_of(request), self.get_object(request, object_id)
        form = AgentForm(person, request.POST or None, agent)
        if form.is_valid():
            try:
                actions.change(person, agent, **form.changes())
            except Refusal as refusal:
                form.add_error(None, str(refusal.wording))
            else:
                messages.success(request, "Saved.")
                return redirect(agent)
        agent_calls = Call.objects.filter(owner=agent.owner, caller=agent.caller)
        today = agent_calls.filter(created_at__gte=_midnight())
        context = {
            "title": str(agent),
            "agent": agent,
            "form": form,
            "token": _collect_token(person, agent) if request.method == "GET" else "",
            "panels": panels.run(request, agent),
            "public_url": settings.PUBLIC_URL,
            "rows": today[:RECENT_CALLS],
            "calls_today": today.count(),
            "held": actions.unsent_calls(agent).count(),
            "budgets": _budgets(request, agent),
            "standing_approvals": [
                each
                for each in standing_approvals.visible_to(person.subject).active()
                if agent_calls.filter(pk=each.approval.call_id).exists()
            ],
        }
        return self.page(request, "admin/agents/agent.html", context, 400 if form.errors else 200)

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        agent = self.get_object(request, object_id)
        if request.method != "POST":
            held = actions.unsent_calls(agent).count()
            context = {"title": "Delete the agent", "agent": agent, "held": held}
            return self.page(request, "admin/agents/delete.html", context)
        if actions.delete(person_of(request), agent):
            messages.success(request, f"“{agent}” is deleted, and its NyxID key is revoked.")
        else:
            later = "NyxID has not revoked its key yet, which is tried again."
            messages.warning(request, f"“{agent}” is deleted and can do nothing. {later}")
        return redirect(self.url("changelist"))

    def pause_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        agent, paused = self.get_object(request, object_id), "resume" not in request.POST
        pausing.set_paused(person_of(request), agent, paused=paused)
        messages.success(request, f"“{agent}” is {'paused' if paused else 'resumed'}.")
        return redirect(self.url("changelist") if "in_list" in request.POST else agent)

    def pause_all_view(self, request: HttpRequest) -> HttpResponse:
        pausing.set_all_paused(person_of(request), paused="resume" not in request.POST)
        return redirect(self.url("changelist"))

    def token_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        return _hand_over_token(person_of(request), self.get_object(request, object_id))


@section("admin/home/agents.html", position=40)
def agents_in_need(person: Caller) -> dict[str, Any] | None:
    now = timezone.now()
    soon = (now - EXPIRY_WARNING, now + EXPIRY_WARNING)
    # One that was made to last only days is not news.
    expiring = access.visible_agents(person).filter(
        key__expires_at__range=soon, key__created_at__lt=F("key__expires_at") - EXPIRY_WARNING
    )
    context = {"expiring": list(expiring), "all_paused": standing.has_paused_all(person.subject)}
    return context if any(context.values()) else None


def _midnight() -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


def _budgets(request: HttpRequest, agent: Agent) -> list[tuple[Rule, str]]:
    """Return each budget that can cover the agent, with how much of it is used."""
    names = account_names_of(request)
    return [
        (
            with_names(rule, names.called.get(rule.user_service_id, UNLISTED), names.owners),
            f"{budgets.used(rule, agent.owner, agent.caller):f}",
        )
        for rule in budgets.rules_for(agent.owner, agent.caller)
    ]


def _hand_over_token(person: Caller, agent: Agent) -> HttpResponse:
    """Issue a token for the next page to show. A form that answered with it would be resent."""
    token = actions.issue_token(person, agent)
    vault.put(_vault_name(person, agent), token.encode(), timezone.now() + limits.TOKEN_HANDOVER)
    return redirect(agent)


def _collect_token(person: Caller, agent: Agent) -> str:
    if token := vault.get(_vault_name(person, agent)):
        vault.drop(_vault_name(person, agent))
    return token.decode() if token else ""


def _vault_name(person: Caller, agent: Agent) -> str:
    return f"agent:{agent.pk}:token-for:{person.subject}"
