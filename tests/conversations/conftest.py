from datetime import timedelta

import pytest
from django.utils import timezone

from conversations import limits
from conversations.models import Turn
from conversations.turns.engine import sweep_turns
from tests.support.chat import MODEL, Chat


@pytest.fixture(autouse=True)
def model(settings, monkeypatch):
    settings.LLM_MODEL = MODEL
    monkeypatch.setattr(limits, "MODEL_RETRY_PAUSE", timedelta(0))


@pytest.fixture
def chat(agent):
    return Chat(agent)


@pytest.fixture
def turn_falls_due(db):
    """Bring a turn's deadline into the past and sweep. No scheduler runs in this process."""

    def let_pass(chat, **changes):
        past = timezone.now() - timedelta(seconds=1)
        turns = Turn.objects.filter(conversation=chat.id, due_at__isnull=False)
        assert turns.update(due_at=past, **changes)
        sweep_turns()

    return let_pass
