"""Who must approve a call, and whether they have."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from approvals.errors import NobodyToAsk, NotAnApprover
from approvals.models import Approval, Approver, KnownAdmin, Quorum, Rule, Seat
from approvals.people import Person


@dataclass(frozen=True)
class Requirement:
    """A number of approvals, from anyone whom one of the other fields describes."""

    needed: int = 1
    people: tuple[str, ...] = ()
    # The call's owner: that person, or whoever approves for that account.
    owner: str = ""
    # An organisation, for its admins.
    organisation_id: str = ""

    def admits(self, subject: str) -> bool:
        admins = KnownAdmin.objects.filter(organisation_id=self.organisation_id)
        return (
            subject in self.people
            or self.owner in Approver.objects.owners_seen_by(subject)
            or admins.filter(person=subject).exists()
        )


def required_by(
    rules: Iterable[Rule], owner: str, *, owner_is_admin: bool, asks_owner: bool
) -> tuple[Requirement, ...]:
    """Return what these asking rules need. `asks_owner` is for a reason that is no rule."""
    found = []
    for rule in rules:
        if rule.asks_admins:
            own_key = owner if owner == rule.holder else ""
            found.append(Requirement(rule.approvals_needed, (), own_key, rule.holder))
        elif rule.approvers:
            is_member = rule.level == Rule.Level.ORGANISATION and not owner_is_admin
            people = (each for each in rule.approvers if not (is_member and each == owner))
            found.append(Requirement(rule.approvals_needed, tuple(people)))
        # A site's rule that names nobody is content with whoever else must approve.
        elif rule.level == Rule.Level.OWNER:
            asks_owner = True
    if asks_owner or not found:
        found.append(Requirement(owner=owner))
    return tuple(dict.fromkeys(found))


def are_met(requirements: Iterable[Requirement], approvers: Collection[str]) -> bool:
    return all(sum(map(each.admits, approvers)) >= each.needed for each in requirements)


def approvers_of(approval: Approval) -> set[str]:
    """Return everyone who approved an approval that is approved."""
    seats = Seat.objects.filter(quorum__approval=approval, approved_at__isnull=False)
    return {approval.decided_by, *seats.values_list("person", flat=True)}


def people_asked(approval: Approval) -> list[str]:
    """Return whom to notify. Of an organisation's admins, only those who have been here."""
    if not (quorums := list(approval.quorums.all())):
        return _answering_for(approval)
    admins = KnownAdmin.objects.filter(organisation_id__in=[q.organisation_id for q in quorums])
    named = (person for quorum in quorums for person in quorum.named)
    return list(dict.fromkeys([*named, *admins.values_list("person", flat=True)]))


def create(approval: Approval, requirements: tuple[Requirement, ...]) -> None:
    """Record who must approve, or raise `NobodyToAsk`. The owner alone needs no quorum."""
    for each in requirements:
        people = dict.fromkeys([*each.people, *(_answering_for(approval) if each.owner else [])])
        if len(people) < each.needed and not each.organisation_id:
            raise NobodyToAsk(is_short_of_named=not each.owner)
        if requirements != (Requirement(owner=approval.owner),):
            quorum = approval.quorums.create(
                needed=each.needed, missing=each.needed, organisation_id=each.organisation_id
            )
            Seat.objects.bulk_create(Seat(quorum=quorum, person=p, is_named=True) for p in people)


def count_approval(approval: Approval, subject: str, reason: str) -> bool:
    """Count a person in each quorum of theirs. Return False if they were counted before.

    The approval's row must be locked.
    """
    if not approval.quorums.exists():
        return True
    if not (theirs := list(approval.quorums.open_to(subject))):
        raise NotAnApprover
    is_new = False
    for quorum in theirs:
        seat, _ = quorum.seats.get_or_create(person=subject)
        if not seat.approved_at:
            seat.approved_at, seat.reason, is_new = timezone.now(), reason, True
            quorum.missing = max(quorum.missing - 1, 0)
            seat.save()
            quorum.save()
    return is_new


def suffices_alone(approval: Approval, subject: str) -> bool:
    return approval.quorums.count() == approval.quorums.open_to(subject).filter(needed=1).count()


def confirm_roles(person: Person, quorums: QuerySet[Quorum]) -> None:
    """Ask NyxID which organisations the person administers, if one of these quorums cares."""
    if quorums.filter(organisation_id__gt="").exists():
        note_roles(person)


def note_roles(person: Person) -> None:
    """Remember which organisations the person administers now. This may query NyxID."""
    known = KnownAdmin.objects.filter(person=person.subject)
    now = person.administered_organisations().keys()
    if now != set(known.values_list("organisation_id", flat=True)):
        known.exclude(organisation_id__in=list(now)).delete()
        KnownAdmin.objects.bulk_create(
            (KnownAdmin(person=person.subject, organisation_id=each) for each in now),
            ignore_conflicts=True,
        )


def _answering_for(approval: Approval) -> list[str]:
    if approval.owner_decides:
        return [approval.owner]
    return list(Approver.objects.filter(account=approval.owner).values_list("person", flat=True))
