"""A person's bots, and the chats that are linked to their account."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Max, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from connected_services.callers.caller import Caller
from connected_services.limits import LABEL_CHARS
from connected_services.llm import streaming
from connected_services.nyxid import agent_keys, broker_bindings, console
from connected_services.nyxid.credentials import Credential
from console.framework import filters, readable, refusals
from console.framework.base import PersonalAdmin
from console.framework.menu import MenuItem
from console.framework.wording import State
from console.sign_in.person import person_of
from conversations import limits
from conversations.channels import links, registrations
from conversations.models.channels import Fate, Link, Message, Registration, Stage
from foundation.refusals import Refusal
from foundation.text import one_line

_TONES: dict[str, str] = {Fate.ANSWERED: "good", Fate.FAILED: "bad", Fate.BLOCKED: "bad"}


class KeyForm(forms.Form):
    key = forms.CharField(
        label="Agent Key",
        # Unlike a text box, it does not hold the key when the form is shown again.
        widget=forms.PasswordInput({"autocomplete": "off"}),
    )

    def clean_key(self) -> Credential:
        if not agent_keys.KEY.fullmatch(secret := self.cleaned_data["key"]):
            raise forms.ValidationError("An Agent Key is nyxid_ag_ or nyx_, then 64 hex digits.")
        return Credential(secret)


class UsernameForm(forms.Form):
    username = forms.RegexField(
        r"^@?[A-Za-z0-9_]+$",
        label="Telegram username",
        required=False,
        strip=True,
        max_length=LABEL_CHARS,
        error_messages={"invalid": "Use letters, digits and underscores, as in @HelpDeskBot."},
    )

    def clean_username(self) -> str:
        return str(self.cleaned_data["username"]).removeprefix("@")


class RegistrationForm(KeyForm, UsernameForm):
    name = forms.CharField(max_length=LABEL_CHARS)
    field_order = ["name", "username", "key"]

    def clean_name(self) -> str:
        if not (name := one_line(self.cleaned_data["name"], LABEL_CHARS)):
            raise forms.ValidationError("Give it a name that can be read.")
        return name


@admin.register(Registration)
class RegistrationAdmin(PersonalAdmin):
    menu_position = 40
    introduction = (
        "A bot lets people ask from Telegram, Discord, Slack, Lark or Feishu, within the same "
        "rules. NyxID relays its messages."
    )
    change_list_template = "admin/channels/bots.html"
    list_display = ["bot", "acts_for", "last_message"]

    def rows_for(self, person: Caller) -> QuerySet[Registration]:
        return registrations.registrations_of(person).annotate(heard_at=Max("senders__seen_at"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_urls(self) -> list[URLPattern]:
        views = {
            "lend": self.share_view,
            "key": self.key_view,
            "username": self.username_view,
            "remove": self.remove_view,
        }
        return [*_post_routes(self, views), *super().get_urls()]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = RegistrationForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                return redirect(registrations.register(person_of(request), **form.cleaned_data))
            except Refusal as refusal:
                form.add_error("key", str(refusal.wording))
        context = {"title": "Register a bot", "form": form, **_addresses()}
        return self.page(request, "admin/channels/register.html", context)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return self._bot_page(request, self.get_object(request, object_id), KeyForm())

    def share_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        bot, is_shared = self.get_object(request, str(pk)), request.POST.get("lend") == "yes"
        registrations.share_key(person_of(request), bot, is_shared=is_shared)
        who = "Anyone who writes to the bot" if is_shared else "No sender"
        messages.success(request, f"{who} may now use its key.")
        return redirect(bot)

    def username_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        bot, form = self.get_object(request, str(pk)), UsernameForm(request.POST)
        refusals.require_valid(form)
        registrations.set_username(person_of(request), bot, form.cleaned_data["username"])
        messages.success(request, "The username is saved.")
        return redirect(bot)

    def key_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        bot, form = self.get_object(request, str(pk)), KeyForm(request.POST)
        if form.is_valid():
            try:
                registrations.replace_key(person_of(request), bot, form.cleaned_data["key"])
            except Refusal as refusal:
                form.add_error("key", str(refusal.wording))
            else:
                messages.success(request, "The key was replaced.")
                return redirect(bot)
        return self._bot_page(request, bot, form)

    def remove_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        registrations.remove(person_of(request), self.get_object(request, str(pk)))
        messages.success(
            request, "The bot was removed. Its key works until you revoke it in NyxID."
        )
        return redirect(self.url("changelist"))

    @admin.display(ordering="name")
    def bot(self, registration: Registration) -> str:
        return readable.visible(registration.name)

    def acts_for(self, registration: Registration) -> str:
        return "Anyone who writes to it" if registration.lends_key else "Linked senders only"

    def last_message(self, registration: Any) -> str:
        return filters.ago(registration.heard_at) if registration.heard_at else "None yet"

    def _bot_page(self, request: HttpRequest, bot: Registration, form: KeyForm) -> HttpResponse:
        recent = bot.messages.select_related("dialogue__sender").prefetch_related("replies")
        context = {
            "title": bot.name,
            "bot": bot,
            "form": form,
            "username_form": UsernameForm(initial={"username": bot.username}),
            "model_problem": streaming.why_unusable(),
            "can_link": broker_bindings.is_configured(),
            "link_count": Link.objects.confirmed().filter(sender__registration=bot).count(),
            "recent": [(each, _state(each)) for each in recent.reverse()[: limits.MESSAGES_SHOWN]],
            **_addresses(),
            **_key_at_nyxid(person_of(request), bot),
        }
        return self.page(request, "admin/channels/bot.html", context)


@admin.register(Link)
class LinkAdmin(PersonalAdmin):
    menu_position = 41

    def rows_for(self, person: Caller) -> QuerySet[Link]:
        return links.links_of(person)

    def menu_items(self, request: HttpRequest) -> list[MenuItem]:
        """Show the item only to a person who has links. The list of bots always leads here."""
        return super().menu_items(request) if self.get_queryset(request).exists() else []

    def get_urls(self) -> list[URLPattern]:
        return [*_post_routes(self, {"remove": self.remove_view}), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": self.label, "links": self.get_queryset(request)}
        return self.page(request, "admin/channels/links.html", context)

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        raise Http404

    def remove_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        links.remove(person_of(request), self.get_object(request, str(pk)))
        messages.success(request, "The link was removed. That bot can no longer act as you.")
        return redirect(self.url("changelist"))


def _post_routes(page: PersonalAdmin, views: dict[str, Callable[..., Any]]) -> list[URLPattern]:
    return [
        path(
            f"<uuid:pk>/{name}/",
            page.admin_site.admin_view(require_POST(view)),
            name=f"{page.opts.app_label}_{page.opts.model_name}_{name}",
        )
        for name, view in views.items()
    ]


def _addresses() -> dict[str, str]:
    return {
        "callback_url": settings.PUBLIC_URL + reverse("relay_callback"),
        "redirect_uri": links.redirect_uri(),
        "keys_url": console.keys_url(),
    }


def _key_at_nyxid(person: Caller, bot: Registration) -> dict[str, Any]:
    try:
        listed = agent_keys.active_keys(person.credential)
    except Refusal as refusal:
        return {"outage": refusal}
    return {"key": next((each for each in listed if each.id == bot.key_id), None)}


def _state(message: Message) -> State:
    if message.stage != Stage.CLOSED:
        return State(message.get_stage_display(), "wait")
    return State(message.get_fate_display(), _TONES.get(message.fate, "plain"))
