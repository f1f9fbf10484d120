import uuid

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from approvals import limits
from approvals.models.people import Approver, KnownAdmin
from approvals.models.rule import Risk


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def for_approver(self, subject: str) -> "ApprovalQuerySet":
        """Return the approvals that a person may see, and deny."""
        invited = Quorum.objects.open_to(subject).values("approval")
        # Most people are in no quorum, and the second condition would cost them the owner's index.
        return self.filter(
            _owned(subject) | Q(pk__in=invited) if invited.exists() else _owned(subject)
        )

    def awaiting(self, subject: str) -> "ApprovalQuerySet":
        """Return the pending approvals that this person's approval would advance."""
        quorums = Quorum.objects.filter(approval=OuterRef("pk"))
        given = Seat.objects.filter(
            quorum=OuterRef("pk"), person=subject, approved_at__isnull=False
        )
        lacks_theirs = quorums.open_to(subject).filter(~Exists(given), missing__gt=0)
        pending = self.for_approver(subject).filter(status=Approval.Status.PENDING)
        return pending.filter(~Exists(quorums) | Exists(lacks_theirs))


def _owned(subject: str) -> Q:
    answers_for = Q(owner__in=Approver.objects.owners_seen_by(subject))
    return answers_for & (Q(owner=subject) | Q(owner_decides=False))


class Approval(models.Model):
    """One question about one frozen call. Its owner answers it, unless it has quorums."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DENIED = "denied"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    call_id = models.UUIDField(db_index=True)
    digest = models.CharField(max_length=96)
    owner = models.CharField(max_length=255)
    owner_decides = models.BooleanField()

    requester = models.CharField(max_length=320)
    account = models.CharField(max_length=512)
    action = models.CharField(max_length=255)
    # What the service's catalog says that the operation does.
    summary = models.TextField(blank=True)
    # A read of the same address should show the record that the call will change.
    path_is_a_record = models.BooleanField(default=False)
    risk = models.CharField(max_length=16, choices=Risk)
    # Replaces the risk's usual label where that would mislead.
    risk_words = models.CharField(max_length=64, blank=True)
    why = models.TextField()
    # Approvals that arose together, such as a fan-out's writes. Only the leader notifies.
    group = models.CharField(max_length=64, blank=True, db_index=True)
    leads_group = models.BooleanField(default=False)
    # A digest of the calls that a standing approval would cover, and the same in words. Both are
    # empty if this call cannot give rise to one.
    operation = models.CharField(max_length=96, blank=True, default="", db_default="")
    operation_words = models.TextField(blank=True, default="", db_default="")

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.CharField(max_length=255, blank=True)
    reason = models.CharField(max_length=limits.REASON_CHARS, blank=True)

    # Set until its notification has been handed to the channels.
    notify_at = models.DateTimeField(null=True, blank=True)

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["owner", "-created_at"]),
            models.Index(fields=["owner", "status", "-created_at"]),
            models.Index(fields=["status", "expires_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["group"],
                condition=Q(leads_group=True, status="pending"),
                name="one_notice_per_group",
            )
        ]

    def __str__(self) -> str:
        return f"{self.action} on {self.account}"

    @property
    def risk_label(self) -> str:
        return self.risk_words or Risk(self.risk).label

    def earlier_denials(self, viewer: str) -> "ApprovalQuerySet":
        """Return the denials of this same request that the viewer may see, newest first."""
        denied = Approval.objects.for_approver(viewer).filter(status=self.Status.DENIED)
        return denied.filter(owner=self.owner, digest=self.digest, created_at__lt=self.created_at)

    @property
    def url(self) -> str:
        return settings.PUBLIC_URL + approval_page(self.pk)


class QuorumQuerySet(models.QuerySet["Quorum"]):
    def open_to(self, subject: str) -> "QuorumQuerySet":
        named = Seat.objects.filter(person=subject, is_named=True).values("quorum")
        administered = KnownAdmin.objects.filter(person=subject).values("organisation_id")
        return self.filter(Q(pk__in=named) | Q(organisation_id__in=administered))


class Quorum(models.Model):
    """A number of approvals from certain people. An approval needs all of its quorums."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="quorums")
    needed = models.PositiveSmallIntegerField()
    missing = models.PositiveSmallIntegerField()
    # Set if that organisation's admins count, besides anyone who is named.
    organisation_id = models.CharField(max_length=255, blank=True, db_index=True)

    objects = QuorumQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.needed - self.missing} of {self.needed}"

    @property
    def named(self) -> list[str]:
        return [seat.person for seat in self.seats.all() if seat.is_named]

    @property
    def given(self) -> list["Seat"]:
        return [seat for seat in self.seats.all() if seat.approved_at]


class Seat(models.Model):
    """A person's place in a quorum. An admin who is not named gets one by approving."""

    quorum = models.ForeignKey(Quorum, models.CASCADE, related_name="seats")
    person = models.CharField(max_length=255)
    is_named = models.BooleanField(default=False)
    approved_at = models.DateTimeField(null=True, blank=True)
    reason = models.CharField(max_length=limits.REASON_CHARS, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["person", "quorum"], name="one_seat_each")]

    def __str__(self) -> str:
        return self.person


def approval_page(approval_id: uuid.UUID) -> str:
    return reverse("admin:approvals_approval_change", args=[approval_id])
