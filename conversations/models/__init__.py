from conversations.models.conversations import Command, Conversation
from conversations.models.turns import Plan, Step, Turn

__all__ = ["Command", "Conversation", "Plan", "Step", "Turn"]
