"""Finding the account or the service that a person names in a rule or a profile."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from uuid import UUID

from django.core.exceptions import ValidationError

from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.nyxid.public_catalog import Connectable, read_public_catalog
from connected_services.profiles import shipped
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal

UNKNOWN_ACCOUNT = "unknown_account"
# Every new site has profiles for it, and only the sandbox lists it.
_DEMO_SLUG = "demo-tracker"


class Services:
    """One person's accounts and services, cached for one request. An outage raises a `Refusal`."""

    def __init__(self, person: Caller) -> None:
        self._person = person
        self._catalog: list[Connectable] | Refusal | None = None

    @property
    def accounts(self) -> list[ServiceInstance]:
        return [listing.instance for listing in self._person.inventory.listings]

    def read_catalog(self) -> list[Connectable] | Refusal:
        # A failure is cached too, so that NyxID is not asked again inside a transaction.
        if self._catalog is None:
            try:
                self._catalog = read_public_catalog(self._person.credential)
            except Refusal as refusal:
                self._catalog = refusal
        return self._catalog

    def account(self, account_id: str) -> ServiceInstance | None:
        return next((each for each in self.accounts if each.user_service_id == account_id), None)

    def account_id(self, name: str, *, may_be_anyones: bool) -> str:
        by_id = [a for a in self.accounts if a.user_service_id.casefold() == name.casefold()]
        match by_id or self._accounts_named(name):
            case [account]:
                return account.user_service_id
            case [_, _, *_] as several:
                raise ValidationError(f"Several accounts have this name: {_with_ids(several)}.")
        if (may_be_anyones or not self._person.inventory.proves_absence) and _is_uuid(name):
            return name.lower()
        known = f" Yours are {_with_ids(self.accounts)}." if self.accounts else ""
        raise ValidationError(f"None of your accounts has this id or name.{known}", UNKNOWN_ACCOUNT)

    def catalog_slug(self, name: str, *, is_pattern: bool) -> str:
        connected = {each.catalog_slug for each in self.accounts} - {""}
        if any(slug_fits(name, slug, is_pattern=is_pattern) for slug in connected):
            return name
        # It could mean that account or all of its service's, and a guess might allow too much.
        if accounts := self._accounts_named(name):
            raise ValidationError(_not_a_service(accounts[0]))
        if isinstance(catalog := self.read_catalog(), Refusal):
            raise catalog
        others = {_DEMO_SLUG, *(entry.slug for entry in catalog)}
        others.update(slug for service in shipped.services() for slug in service.slugs)
        if any(slug_fits(name, slug, is_pattern=is_pattern) for slug in others):
            return name
        names = [(entry.name, entry.slug) for entry in catalog]
        names += [(a.service_name, a.catalog_slug) for a in self.accounts if a.catalog_slug]
        meant = {slug for each, slug in names if each.casefold() == name.casefold()}
        if len(meant) == 1:
            return meant.pop()
        if meant:
            raise ValidationError(f"Several services have this name: {_short_list(sorted(meant))}.")
        known = f" You use {_short_list(sorted(connected))}." if connected else ""
        raise ValidationError(f"NyxID lists no service with this slug or name.{known}")

    def _accounts_named(self, name: str) -> list[ServiceInstance]:
        return [each for each in self.accounts if name.casefold() in _names_on_pages(each)]


def slug_fits(wanted: str, slug: str, *, is_pattern: bool) -> bool:
    wanted, slug = wanted.lower(), slug.lower()
    return fnmatchcase(slug, wanted) if is_pattern else slug == wanted


def _names_on_pages(account: ServiceInstance) -> set[str]:
    label, slug = account.label, account.service_slug
    holder = account.organisation.name if account.HasField("organisation") else "personal"
    names = (slug, label, f"{label} ({slug})", f"{label} ({slug}, {holder})")
    return {name.casefold() for name in names}


def _not_a_service(account: ServiceInstance) -> str:
    advice = f"This is an account's name. Give it as the account, {account.user_service_id}"
    if account.catalog_slug:
        return f"{advice}, or write {account.catalog_slug} for every account of its service."
    return f"{advice}."


def _with_ids(accounts: Iterable[ServiceInstance]) -> str:
    return _short_list([f"{each.service_slug} ({each.user_service_id})" for each in accounts])


def _short_list(names: list[str]) -> str:
    rest = len(names) - limits.DIAGNOSTICS
    return ", ".join(names[: limits.DIAGNOSTICS]) + (f" and {rest} more" if rest > 0 else "")


def _is_uuid(text: str) -> bool:
    try:
        return str(UUID(text)) == text.lower()
    except ValueError:
        return False
