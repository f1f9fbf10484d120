"""The list of conversations beside the chat, with the person's own apart from their agents'."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q

from connected_services.callers.caller import Caller
from conversations import access, content, limits
from conversations.admin import wording
from conversations.models import Conversation, Turn


def page_of(person: Caller, number: str | None, *, of_others: bool) -> dict[str, Any]:
    """Return the context for admin/chat/parts/list.html."""
    own = Q(owner=person.subject, caller=person.agent)
    conversations = access.visible_conversations(person).filter(~own if of_others else own)
    page = Paginator(conversations, limits.CONVERSATIONS_PER_PAGE).get_page(number)
    listed = list(page)
    still_open = Turn.objects.filter(conversation__in=listed, ended_at=None)
    states = {turn.conversation_id: wording.progress(turn) for turn in still_open}
    rows = [
        {
            "conversation": each,
            "title": title,
            "speaker": wording.speaker(each),
            "state": states.get(each.pk),
        }
        for each, title in zip(listed, titles(listed), strict=True)
    ]
    return {"page": page, "rows": rows, "of_others": of_others}


def titles(conversations: list[Conversation]) -> list[str]:
    kept = content.get_all(map(content.title, conversations), skip_locked=True)
    return [kept.get(content.title(each)) or "Untitled" for each in conversations]
