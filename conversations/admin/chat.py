"""The Chat page, the link to it from a call, and the chat panel beside Studio's editor."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse

from connected_services.callers.caller import Caller
from connected_services.models import Call
from console.framework import origins
from console.framework.base import PersonalAdmin
from console.sign_in.person import person_of
from conversations import access, lifecycle
from conversations.admin import fragments, listing, thread, wording
from conversations.models import Conversation
from conversations.turns import actions, hooks
from workflows.admin.studio import panels
from workflows.models import Workflow


@admin.register(Conversation)
class ConversationAdmin(PersonalAdmin):
    menu_position = 5
    menu_label = "Chat"

    def rows_for(self, person: Caller) -> QuerySet[Conversation]:
        return access.visible_conversations(person)

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Any, str]] = [
            ("news", fragments.news, "news"),
            ("earlier", fragments.earlier, "earlier"),
            ("steps/<uuid:step_id>", fragments.step_details, "step"),
        ]
        guarded = self.admin_site.admin_view
        return [
            *(
                path(
                    f"<uuid:pk>/{route}/", guarded(view), name=f"conversations_conversation_{name}"
                )
                for route, view, name in routes
            ),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return self._chat(request, None, {"title": "New conversation"})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        conversation = self.get_object(request, object_id)
        return self._chat(request, conversation, {"title": listing.titles([conversation])[0]})

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        conversation = self.get_object(request, object_id)
        if request.method == "POST":
            lifecycle.delete(person_of(request), conversation)
            messages.success(request, "The conversation is deleted.")
            return redirect(self.url("changelist"))
        context = {
            "title": "Delete this conversation?",
            "conversation": conversation,
            "name": listing.titles([conversation])[0],
        }
        return self.page(request, "admin/chat/delete.html", context)

    def _chat(
        self, request: HttpRequest, conversation: Conversation | None, context: dict[str, Any]
    ) -> HttpResponse:
        person, asked = person_of(request), request.GET
        shown = thread.newest(person, conversation)
        of_others = asked["of"] == "others" if "of" in asked else not shown["is_own"]
        shown["list"] = listing.page_of(person, asked.get("page"), of_others=of_others)
        shown["profiles"] = wording.PROFILES.items()
        return self.page(request, "admin/chat/chat.html", shown | context)


@origins.finders.register
def conversation_behind(person: Caller, call: Call) -> origins.Origin | None:
    conversation = hooks.conversation_of(call)
    if not (conversation and access.visible_conversations(person).contains(conversation)):
        return None

    def resume() -> None:
        actions.resume(person, conversation)

    url = reverse("admin:conversations_conversation_change", args=[conversation.pk])
    return origins.Origin("See the conversation", url, resume)


@panels.register
def studio_panel(request: HttpRequest, workflow: Workflow) -> str:
    person = person_of(request)
    own = Conversation.objects.filter(owner=person.subject, caller=person.agent, workflow=workflow)
    context = thread.newest(person, own.first()) | {"workflow": workflow}
    return render_to_string("admin/chat/panel.html", context, request)
