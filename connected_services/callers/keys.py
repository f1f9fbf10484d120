"""Identifying the owner of an Agent Key."""

from django.core.cache import cache
from django.utils.crypto import salted_hmac

from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import read_account


def identify_key(credential: Credential) -> Caller:
    agent = agent_of(credential)
    subject = cache.get_or_set(
        agent, lambda: read_account(credential).subject, limits.KEY_OWNER_MEMORY
    )
    return Caller(str(subject), agent, credential)


def agent_of(key: Credential) -> str:
    fingerprint = salted_hmac("aevatar.key.v1", key.secret, algorithm="sha256").hexdigest()
    return f"key:{fingerprint[:32]}"
