"""Credentials kept in the vault for a call, a run or a turn that outlives its request.

When a kept token expires or NyxID rejects it, the work is parked until its caller resumes it with
a new one. An Agent Key has no replacement, so work whose key is rejected fails instead.

A managed agent's key is not copied. Its entry only says how long the work may use whichever key
the agent has by then.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings
from django.utils import timezone

from connected_services import limits, vault
from connected_services.callers import agent_tokens, standing
from connected_services.callers.caller import Caller
from connected_services.models.agent import MANAGED, UNATTENDED
from connected_services.nyxid import delegation
from connected_services.nyxid.credentials import Credential
from foundation.refusals import Refusal, Unauthorized


@dataclass(frozen=True)
class KeptCredential:
    vault_name: str
    # The caller that the work acts as.
    subject: str
    agent: str

    @property
    def is_key(self) -> bool:
        return self.agent.startswith(("key:", MANAGED, *UNATTENDED))

    def keep(self, credential: Credential) -> None:
        expires_at = timezone.now() + settings.APPROVAL_LIFETIME + limits.CREDENTIAL_GRACE
        if not credential.is_key:
            expires_at = min(expires_at, datetime.fromtimestamp(credential.claims["exp"], UTC))
        kept = MANAGED if self.agent.startswith(MANAGED) else credential.secret
        vault.put(self.vault_name, kept.encode(), expires_at)

    def keep_until(self, expires_at: datetime) -> None:
        vault.keep_until(self.vault_name, expires_at)

    def drop(self) -> None:
        vault.drop(self.vault_name)

    def usable(self) -> Credential | None:
        """Return the credential, or None if it is gone or about to expire.

        Refuse while its agent is paused, and once the agent is deleted or has expired.
        """
        if not (stored := vault.get(self.vault_name)):
            return None
        agent = standing.require_may_act(self.subject, self.agent)
        if agent and agent.is_managed:
            return agent_tokens.key_of(agent)
        credential = Credential(stored.decode())
        return None if credential.expires_within(limits.TOKEN_EXPIRY_MARGIN) else credential

    def refreshed(self, credential: Credential) -> Credential:
        """Renew a delegation token that is near its expiry, and keep the new one."""
        return self._keep_if_new(credential, delegation.refreshed(credential))

    def caller(self, through: str = "") -> Caller | None:
        """Return the caller with a refreshed credential, or None if there is no usable one."""
        if (credential := self.usable()) is None:
            return None
        caller = Caller(self.subject, self.agent, credential, through=through)
        self._keep_if_new(credential, caller.credential)
        return caller

    def should_park(self, refusal: Refusal) -> bool:
        """Return whether resuming with a new token could get past the refusal."""
        return isinstance(refusal, Unauthorized) and not self.is_key

    def _keep_if_new(self, old: Credential, current: Credential) -> Credential:
        if current is not old:
            self.keep(current)
        return current
