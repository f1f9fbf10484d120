"""What channels keep in the vault, and under which names."""

from datetime import timedelta

from django.utils import timezone

from connected_services import vault
from conversations.models.channels import Link, Message, Registration, Reply, Revocation


def put(name: str, secret: str, lifetime: timedelta | None = None) -> None:
    vault.put(name, secret.encode(), None if lifetime is None else timezone.now() + lifetime)


def get(name: str) -> str:
    """Return the secret, or "" once it has expired or been dropped."""
    return (vault.get(name) or b"").decode()


def take(name: str) -> str:
    secret = get(name)
    vault.drop(name)
    return secret


def drop_all(holder: Registration | Link) -> None:
    vault.drop_all(f"channel:{holder.pk}:")


def key(registration: Registration) -> str:
    return f"channel:{registration.pk}:key"


def text(message: Message) -> str:
    return f"{_of_message(message)}text"


def reply_token(message: Message) -> str:
    return f"{_of_message(message)}reply-token"


def reply(reply: Reply) -> str:
    return f"{_of_message(reply.message)}reply:{reply.pk}"


def verifier(link: Link) -> str:
    return f"channel:{link.pk}:verifier"


def code(link: Link) -> str:
    return f"channel:{link.pk}:code"


def broker_binding(holder: Link | Revocation) -> str:
    return f"channel:{holder.pk}:binding"


def token(link: Link) -> str:
    return f"channel:{link.pk}:token"


def _of_message(message: Message) -> str:
    return f"channel:{message.registration_id}:message:{message.pk}:"
