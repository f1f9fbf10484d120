"""Reading and changing stored profiles, for the API and the admin alike."""

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from approvals.errors import require_decider
from approvals.people import Person
from connected_services import audit, limits
from connected_services.models import OperationProfile
from foundation.refusals import Forbidden, Refusal


def visible_profiles(person: Person) -> QuerySet[OperationProfile]:
    return OperationProfile.objects.filter(owner__in=[person.subject, ""])


def may_edit(person: Person, profile: OperationProfile) -> bool:
    return profile.owner == person.subject if profile.owner else person.is_operator


def with_ignored_only_reads(person: Person) -> list[OperationProfile]:
    """List the profiles that the person may edit and whose `only_reads` is too broad to apply."""
    stated = visible_profiles(person).filter(only_reads=True)
    return [each for each in stated if not each.declares_a_read and may_edit(person, each)]


def require_room(owner: str) -> None:
    if OperationProfile.objects.filter(owner=owner).count() >= limits.PROFILES_PER_OWNER:
        raise Refusal(
            "PROFILE_LIST_FULL",
            f"There may be at most {limits.PROFILES_PER_OWNER} of these profiles.",
            "Delete one, or cover several paths with one pattern.",
            status=409,
        )


def save_profile(person: Person, profile: OperationProfile) -> OperationProfile:
    _require_editor(person, profile)
    with transaction.atomic():
        before = OperationProfile.objects.select_for_update().filter(pk=profile.pk).first()
        if profile.pk is None:
            require_room(profile.owner)
        elif before is None:
            # Saving would bring back what was deleted meanwhile.
            raise Http404
        profile.save()
        audit.record_policy_change(person.subject, before, profile)
    return profile


def delete_profile(person: Person, profile: OperationProfile) -> None:
    _require_editor(person, profile)
    with transaction.atomic():
        audit.record_policy_change(person.subject, profile, None)
        profile.delete()


def _require_editor(person: Person, profile: OperationProfile) -> None:
    require_decider(person)
    if not may_edit(person, profile):
        raise Forbidden(
            "PROFILE_LIST_FORBIDDEN",
            "Only operators edit the site's profiles.",
            "Add a profile of your own, which comes before the site's, or ask an operator.",
        )
