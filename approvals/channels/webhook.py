"""Posts an event to the site's webhook, signed."""

import hashlib
import hmac
import json
import time

import httpx
from django.conf import settings

from approvals import limits
from approvals.channels.errors import NotDelivered
from approvals.models import Delivery


def send(delivery: Delivery) -> None:
    body, sent_at = json.dumps(delivery.event).encode(), int(time.time())
    secret = settings.APPROVAL_WEBHOOK_SECRET.encode()
    signature = hmac.new(secret, b"%d.%b" % (sent_at, body), hashlib.sha256).hexdigest()
    headers = {
        "content-type": "application/json",
        "aevatar-signature": f"t={sent_at},v1={signature}",
    }
    with httpx.stream(
        "POST",
        settings.APPROVAL_WEBHOOK_URL,
        content=body,
        headers=headers,
        timeout=limits.NOTIFICATION_TIMEOUT,
    ) as response:
        if not response.is_success:
            raise NotDelivered(f"it answered {response.status_code}")
