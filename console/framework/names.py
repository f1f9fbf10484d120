"""The names that pages show in place of ids, also for accounts that NyxID no longer lists."""

import re
from datetime import datetime
from typing import Any, cast

from django.http import HttpRequest
from django.utils.functional import cached_property

from approvals.models import Approver, Contact
from connected_services.callers.caller import Caller
from connected_services.callers.names import name_among
from connected_services.conditions.checking import Record
from connected_services.models import Call
from console import limits
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from foundation.text import account_title

UNLISTED = "(one that NyxID does not list for you)"

# How a rule's conditions give an account and an agent. See `Rule.conditions`.
_ACCOUNT_ID = re.compile(r"(?<=on account )[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_AGENT_ID = re.compile(r"(?<=from )(agent|key|channel|schedule|trigger):[0-9a-f-]{32,36}")


class AccountNames:
    """What one person's accounts are called, or were. It lasts one request."""

    def __init__(self, person: Caller, before: datetime | None = None) -> None:
        self._person, self._before = person, before

    @cached_property
    def owners(self) -> list[str]:
        return Approver.objects.owners_seen_by(self._person.subject)

    @cached_property
    def listed(self) -> dict[str, str]:
        """The names that NyxID gives now, by id. Empty while it is down."""
        try:
            accounts = [listing.instance for listing in self._person.inventory.listings]
        except Refusal:
            return {}
        return {a.user_service_id: account_title(a.label, a.service_slug) for a in accounts}

    @cached_property
    def called(self) -> dict[str, str]:
        """The names that the newest calls recorded, by id. NyxID is not asked."""
        calls = Call.objects.values_list("user_service_id", "service_label", "service_slug")
        if self._before:
            calls = calls.filter(created_at__lt=self._before)
        names: dict[str, str] = {}
        # One owner at a time, or the database would sort all of their calls together.
        for owner in self.owners:
            for account_id, label, slug in calls.filter(owner=owner)[: limits.LISTED_ROWS]:
                names.setdefault(account_id, account_title(label, slug))
        return names

    def of_record(self, record: Record, *, is_editor: bool) -> str:
        """Name the account of a rule or a profile."""
        if not (account_id := record.user_service_id):
            return ""
        # The saved name may be of an operator's own account, which is not everyone's to see.
        saved = record.account_name if is_editor else ""
        return self.listed.get(account_id) or saved or self.called.get(account_id, UNLISTED)

    def in_text(self, text: str) -> str:
        """Put names into a denial, which gives ids because it is written for agents."""
        text = _AGENT_ID.sub(lambda found: name_among(self.owners, found[0]), text)
        return _ACCOUNT_ID.sub(
            lambda found: self.called.get(found[0]) or self.listed.get(found[0], UNLISTED), text
        )


def account_names_of(request: HttpRequest) -> AccountNames:
    if not hasattr(request, "account_names"):
        cast(Any, request).account_names = AccountNames(person_of(request))
    return cast(AccountNames, cast(Any, request).account_names)


def person_name(subject: str) -> str:
    """Name a person, or an organisation or service account that has approvers."""
    if contact := Contact.objects.filter(pk=subject).exclude(name="", email="").first():
        return str(contact)
    named = Approver.objects.filter(account=subject).exclude(account_name="").first()
    return named.account_name if named else f"Unnamed account {subject[:8]}"
