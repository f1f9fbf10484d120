"""Seeing whether NyxID is asked while a transaction is open."""

from django.db import connection

from connected_services.nyxid import transport


def watch_nyxid_requests(monkeypatch):
    """A list that gains, for each request from now on, whether it was inside a transaction."""
    send, in_transaction = transport.send, []

    def watched(*args, **kwargs):
        in_transaction.append(connection.in_atomic_block)
        return send(*args, **kwargs)

    monkeypatch.setattr(transport, "send", watched)
    return in_transaction
