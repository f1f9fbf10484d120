"""A managed agent's token, which works only at this gateway and is stored as a hash."""

import hashlib
import secrets

from django.db.models import QuerySet

from connected_services import vault
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.models import Agent, AgentKey
from connected_services.nyxid.credentials import Credential
from foundation.hooks import Hook
from foundation.prepared import prepared
from foundation.refusals import Unauthorized

PREFIX = "aevatar_"

# Takes a token and the request's path. It returns None unless the token is of the kind that a
# host gets by signing in, and refuses one that is not valid there.
agent_of_access_token: Hook[[str, str], Agent | None] = Hook()


def generate() -> str:
    return PREFIX + secrets.token_hex(32)


def digest(token: str) -> str:
    # It is random and long, so it needs no salt, and it outlasts a change of SECRET_KEY.
    return hashlib.sha256(token.encode()).hexdigest()


def identify_agent(token: str, path: str) -> Caller:
    if agent := agent_of_access_token.first(token, path):
        return acting_as(agent)
    if agent := _with_token_digest.first(digest(token)):
        return acting_as(agent)
    message = "No agent has this token. It may have been replaced, or its agent deleted."
    raise Unauthorized("AGENT_TOKEN_INVALID", message, "Ask the agent's owner for its token.")


def acting_as(agent: Agent) -> Caller:
    """Return a managed agent as a caller that holds its current key."""
    standing.require_active(agent)
    return Caller(agent.owner, agent.caller, key_of(agent))


def key_of(agent: Agent) -> Credential:
    for _ in range(2):
        if agent.key_id and (stored := vault.get(AgentKey.vault_name(agent.key_id))):
            return Credential(stored.decode())
        # Its key may have been replaced since the row was read.
        agent.refresh_from_db()
    raise Unauthorized(
        "AGENT_EXPIRED", "This agent has expired.", "Its owner can renew it on the Agents page."
    )


@prepared
def _with_token_digest(token_digest: str) -> QuerySet[Agent]:
    return Agent.objects.filter(token_digest=token_digest).order_by()
