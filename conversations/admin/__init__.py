"""The pages. Importing a module registers its pages and its sections of the inbox."""

from conversations.admin import channels, chat, inbox

__all__ = ["channels", "chat", "inbox"]
