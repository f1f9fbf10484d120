"""Identifies the caller behind a bearer credential: an agent's token, or NyxID's key or token."""

import re

from django.core.cache import cache
from django.utils.crypto import salted_hmac

from connected_services import limits
from connected_services.callers import agent_tokens, standing
from connected_services.callers.caller import Caller
from connected_services.callers.tokens import identify_token
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import read_account

SECRET = re.compile(rf"[\w.-]{{1,{limits.CREDENTIAL_CHARS}}}", re.ASCII)


def identify_bearer(secret: str, path: str) -> Caller:
    """Identify the caller of a request for this path, and refuse it if it is paused."""
    if secret.startswith(agent_tokens.PREFIX):
        return agent_tokens.identify_agent(secret, path)
    caller = identify_caller(Credential(secret))
    standing.admit(caller)
    return caller


def identify_caller(credential: Credential) -> Caller:
    return identify_key(credential) if credential.is_key else identify_token(credential)


def identify_key(credential: Credential) -> Caller:
    agent = agent_of(credential)
    subject = cache.get_or_set(
        agent, lambda: read_account(credential).subject, limits.KEY_OWNER_MEMORY
    )
    return Caller(str(subject), agent, credential)


def agent_of(key: Credential) -> str:
    fingerprint = salted_hmac("aevatar.key.v1", key.secret, algorithm="sha256").hexdigest()
    return f"key:{fingerprint[:32]}"
