"""A delivery's body, which is kept in the vault."""

from connected_services import vault
from workflows.models import Delivery


def body_of(delivery: Delivery) -> str | None:
    """Return the body, or None once it is no longer kept."""
    stored = vault.get(delivery.vault_name)
    return None if stored is None else stored.decode()
