"""Drops the clients that have expired without a grant."""

from django.utils import timezone

from foundation import queue
from host_sign_in.models import Client


def drop_unused_clients() -> None:
    unused = Client.objects.filter(expires_at__lte=timezone.now(), grants=None)
    queue.for_batch(unused, lambda client: unused.filter(pk=client.pk).delete())
