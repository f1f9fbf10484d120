from dataclasses import dataclass

from django.conf import settings
from django.utils.functional import cached_property

from connected_services.nyxid import delegation
from connected_services.nyxid.credentials import Credential, CredentialKind
from connected_services.nyxid.identity import read_account
from connected_services.nyxid.inventory import Inventory, read_inventory
from foundation.refusals import unauthorized

# The agent behind an access token that names no OAuth client.
FIRST_PARTY = "first-party"


@dataclass(frozen=True)
class Caller:
    """Who is behind one request. Neither it nor its inventory outlives the request."""

    subject: str
    # Tells one subject's agents apart: `key:<fingerprint>`, `client:<id>`, `first-party`…
    agent: str
    presented: Credential
    is_person: bool = False
    # What it acts through, such as a chat, in an approver's words.
    through: str = ""

    # Django REST framework asks this of `request.user`.
    is_authenticated = True

    @property
    def identity(self) -> tuple[str, str]:
        return self.subject, self.agent

    @property
    def kind(self) -> CredentialKind:
        return self.presented.kind

    @cached_property
    def may_decide(self) -> bool:
        """Whether the caller is a person with a valid token. Read it outside a transaction."""
        # For a trusted token this queries NyxID.
        if self.is_person:
            self._require_still_valid()
        return self.is_person

    def _require_still_valid(self) -> None:
        # A signature says nothing of what was revoked after it was made.
        if read_account(self.presented).subject != self.subject:
            raise unauthorized("NyxID says that this token is someone else's.")

    @property
    def is_operator(self) -> bool:
        return self.is_person and self.subject in settings.OPERATORS

    # Python 3.11's own cached_property holds one lock for all instances while it waits on NyxID.
    @cached_property
    def credential(self) -> Credential:
        return delegation.refreshed(self.presented)

    @cached_property
    def inventory(self) -> Inventory:
        return read_inventory(self.credential)

    def administered_organisations(self) -> dict[str, str]:
        """Return, by id, the names of the inventory's organisations that the caller administers."""
        organisations = (listing.instance.organisation for listing in self.inventory.listings)
        return {org.id: org.name for org in organisations if org.role == "admin"}
