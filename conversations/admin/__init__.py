"""The pages. Importing a module registers its pages and its sections of the inbox."""

from conversations.admin import chat, inbox, studio

__all__ = ["chat", "inbox", "studio"]
