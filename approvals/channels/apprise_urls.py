"""Sends a message to Slack, Teams, Telegram or whatever else an Apprise URL names."""

import re
from typing import TYPE_CHECKING

from approvals import limits
from approvals.channels.errors import NotDelivered
from approvals.channels.inert import without_markup
from approvals.models import Delivery

if TYPE_CHECKING:
    from apprise import Apprise


def send(url: str, delivery: Delivery) -> None:
    if (service := load(url)) is None:
        raise NotDelivered("Apprise cannot use it")
    link, text, body_format = delivery.url, without_markup(delivery.text), "text"
    if service[0].resolve_format("text") == "markdown":
        # Apprise's own conversion would put backslashes into the link, and join the lines.
        link, text = f"[Open the page]({link})", re.sub(r"\n+", "\n\n", text)
        body_format = "markdown"
    result = service.notify(
        title=without_markup(delivery.title),
        # The link leads, because some services cut a long message.
        body=f"{link}\n\n{text}",
        body_format=body_format,
        timeout=limits.NOTIFICATION_TIMEOUT,
    )
    if not result:
        raise NotDelivered("the service refused it or did not answer")


def load(url: str) -> "Apprise | None":
    """Return a sender for the URL, or None if Apprise cannot use it. Nothing is sent."""
    # Imported late: it is slow to load, and most sites and processes never need it.
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(app_id="Aevatar Connect", app_desc="Aevatar Connect", async_mode=False)
    plugin = Apprise.instantiate(url, asset=asset)
    return Apprise(plugin, asset=asset) if plugin else None
