"""Identifying the signed-in person who made a browser's request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject, cached_property

from connected_services.callers.caller import Caller
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.inventory import Inventory, read_inventory
from console.sign_in import sessions, tokens
from foundation.refusals import Refusal


@dataclass(frozen=True, kw_only=True)
class BrowserCaller(Caller):
    """A signed-in person. While NyxID is down, only actions that need their token are refused."""

    sign_in_id: UUID

    def _require_still_valid(self) -> None:
        """Do nothing: a session is checked whenever its token is refreshed."""

    @cached_property
    def credential(self) -> Credential:
        return tokens.live_token(self.sign_in_id, self.presented)

    @cached_property
    def inventory(self) -> Inventory:
        if isinstance(self._inventory_or_refusal, Refusal):
            raise self._inventory_or_refusal
        return self._inventory_or_refusal

    # A page asks many times, some of them inside a transaction, so a failure is remembered too.
    @cached_property
    def _inventory_or_refusal(self) -> Inventory | Refusal:
        try:
            return read_inventory(self.credential)
        except Refusal as refusal:
            return refusal


def middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Set `request.person`, a lazy object that is false when nobody is signed in."""

    def with_person(request: HttpRequest) -> HttpResponse:
        cast(Any, request).person = SimpleLazyObject(lambda: _identify(request))
        return get_response(request)

    return with_person


def person_of(request: HttpRequest) -> Caller:
    """Return `request.person`, typed as a Caller."""
    return cast(Caller, cast(Any, request).person)


def _identify(request: HttpRequest) -> Caller | None:
    sign_in_id = sessions.sign_in_id(request)
    if sign_in_id is None or not request.user.is_authenticated:
        return None
    try:
        # Refreshing even for a page that needs no token is how a revoked person is noticed.
        if request.method == "GET":
            token = tokens.token_without_waiting(sign_in_id)
        else:
            token = tokens.latest_token(sign_in_id)
    except tokens.SignedOut:
        sessions.end(request)
        return None
    subject = request.user.get_username()
    return BrowserCaller(subject, "browser", token, is_person=True, sign_in_id=sign_in_id)
