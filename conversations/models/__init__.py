from conversations.models.channels import Registration
from conversations.models.conversations import Command, Conversation
from conversations.models.turns import Plan, Step, Turn

__all__ = ["Command", "Conversation", "Plan", "Registration", "Step", "Turn"]
