import uuid
from http import HTTPStatus
from typing import Any

from django.db import models
from django.db.models import Q

from approvals.models import Approval, Risk
from connected_services import limits
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import UNNAMED_SERVICE, parse_json


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVAL_REQUIRED = "approval_required"
    AUTHORIZATION_REQUIRED = "authorization_required"
    RUNNING = "running"
    SUCCESS = "success"
    ERROR = "error"
    DENIED = "denied"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    UNCERTAIN = "uncertain"
    INTERRUPTED = "interrupted"


class Effect(models.TextChoices):
    NOT_STARTED = "not_started"
    MAY_HAVE_CHANGED = "may_have_changed"
    APPLIED = "applied"
    ACCEPTED = "accepted"
    NOT_APPLIED = "not_applied"


class ReadBack(models.TextChoices):
    PENDING = "pending"
    RUNNING = "running"
    APPLIED = "applied"
    NOT_APPLIED = "not_applied"
    UNAVAILABLE = "unavailable"


NOT_YET_SENT = [Status.PENDING, Status.APPROVAL_REQUIRED, Status.AUTHORIZATION_REQUIRED]
UNRESOLVED = [*NOT_YET_SENT, Status.RUNNING, Status.UNCERTAIN]
UNRESOLVED_WRITE = Q(is_read=False, status__in=UNRESOLVED)
# Conditions of partial indexes, which SQLite uses only for a query that repeats them. It cannot
# match an IN list of parameters. A read that runs in its request meets neither, and costs nothing.
UNDER_WAY = Q(queued_at__isnull=False) & Q(*(Q(status=s) for s in UNRESOLVED), _connector=Q.OR)
NAMES_A_RECORD = ~Q(resource_id="")
BLOCKED = ~Q(blocked_by="")


class Call(models.Model):
    """One row of the ledger. Change it only through `execution.ledger` and `execution.blocked`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    tool_set = models.CharField(max_length=32)
    # Set by a higher app that keys its own calls, so that identical ones are not duplicates.
    origin = models.CharField(max_length=64, blank=True)
    # For the audit trail: the grant under which that app makes it, and in which run.
    grant_id = models.UUIDField(null=True, blank=True)
    run_id = models.UUIDField(null=True, blank=True)

    # What was asked. The query, headers and body are in the vault.
    user_service_id = models.CharField(max_length=255)
    service_slug = models.CharField(max_length=255)
    service_label = models.CharField(max_length=limits.LABEL_CHARS)
    operation_label = models.CharField(max_length=limits.LABEL_CHARS, blank=True)
    mode = models.CharField(max_length=16)
    method = models.CharField(max_length=8)
    path = models.TextField()
    risk = models.CharField(max_length=16, choices=Risk)
    is_read = models.BooleanField()
    selector_digest = models.CharField(max_length=96)
    cited_skill = models.JSONField(default=dict, blank=True)

    # Idempotency and duplicate detection.
    request_digest = models.CharField(max_length=96)
    arguments_digest = models.CharField(max_length=96)
    idempotency_key = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    provider_key = models.CharField(max_length=64, blank=True)
    repeat_of = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="repeats", db_index=False
    )
    approval = models.ForeignKey(
        Approval, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )

    # The receipt.
    status = models.CharField(max_length=32, choices=Status)
    effect = models.CharField(max_length=32, choices=Effect)
    http_status = models.PositiveSmallIntegerField(null=True, blank=True)
    resource_id = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    # As text, because a JSON column would round a number and reorder the names.
    identifiers_json = models.TextField(blank=True)
    error_code = models.CharField(max_length=96, blank=True)
    # Never a service's own words, which may quote the request. See `payloads.message_of`.
    error_message = models.TextField(blank=True)
    # The service gave a message, which is in the vault for as long as a request would be.
    error_message_untrusted = models.BooleanField(default=False)
    service_refused = models.BooleanField(default=False, db_default=False)
    next_action = models.TextField(blank=True)
    retry_after = models.PositiveIntegerField(null=True, blank=True)
    nyxid_approval_id = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    read_back = models.CharField(max_length=16, choices=ReadBack, blank=True)
    resolved_by = models.CharField(max_length=255, blank=True)
    # The rule that denied it, as that read then.
    blocked_by = models.TextField(blank=True, default="", db_default="")
    # Its caller's next blocked calls that came too fast to get rows of their own.
    blocked_after = models.PositiveIntegerField(default=0, db_default=0)

    # Every change raises the version, so an update from an older one changes nothing.
    version = models.PositiveIntegerField(default=0)
    # How often the call has been claimed for sending.
    attempt = models.PositiveIntegerField(default=0)
    # How often in a row NyxID could not be reached for it, or rate-limited it.
    setbacks = models.PositiveSmallIntegerField(default=0)
    cancel_requested = models.BooleanField(default=False)
    # Its MCP host offered the person the approval's page, and they did not open it.
    link_dismissed = models.BooleanField(default=False, db_default=False)
    # Null for a read that ran in its request.
    queued_at = models.DateTimeField(null=True, blank=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    # When an attempt last got no clear answer. Whatever was concluded, it may still be applied.
    unclear_at = models.DateTimeField(null=True, blank=True)
    # When the sweep should recover the call, if nothing else has changed it.
    due_at = models.DateTimeField(null=True, blank=True)
    # Set if it, or its run, came back from a backup. It may have been sent since that was made.
    restored_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "caller", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_call_per_key",
            ),
            models.UniqueConstraint(
                fields=["request_digest"],
                condition=UNRESOLVED_WRITE & Q(repeat_of=None, origin=""),
                name="one_unresolved_write",
            ),
            models.UniqueConstraint(
                fields=["repeat_of"],
                condition=UNRESOLVED_WRITE & Q(repeat_of__isnull=False),
                name="one_unresolved_repeat",
            ),
        ]
        indexes = [
            models.Index(fields=["owner", "-created_at"]),
            models.Index(fields=["owner", "-created_at"], condition=UNDER_WAY, name="under_way"),
            models.Index(
                fields=["owner", "resource_id", "-created_at"],
                condition=NAMES_A_RECORD,
                name="named_records",
            ),
            models.Index(
                fields=["request_digest", "status", "origin", "-created_at"],
                condition=Q(is_read=False),
                name="identical_writes",
            ),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_calls"),
            models.Index(fields=["owner", "-created_at"], condition=BLOCKED, name="blocked_calls"),
        ]

    def __str__(self) -> str:
        return f"{self.headline} on {self.account_name}"

    @property
    def account_name(self) -> str:
        """The account's name for a person: its label, or its slug if it has no label."""
        is_unnamed = self.service_label == UNNAMED_SERVICE
        return self.service_slug if is_unnamed and self.service_slug else self.service_label

    @property
    def identifiers(self) -> dict[str, Any]:
        found: dict[str, Any] = parse_json(self.identifiers_json or "{}")
        return found

    @property
    def changes_nyxid(self) -> bool:
        return self.mode == "management"

    @property
    def headline(self) -> str:
        """A one-line summary: the method and path, or the label of a change to NyxID."""
        return self.operation_label if self.changes_nyxid else f"{self.method} {self.path}"

    @property
    def risk_label(self) -> str:
        if self.changes_nyxid:
            return "Sensitive change" if self.risk == Risk.DESTRUCTIVE else "Changes settings"
        return Risk(self.risk).label

    @property
    def has_message(self) -> bool:
        return bool(self.error_message) or self.error_message_untrusted

    @property
    def is_being_read_back(self) -> bool:
        return self.read_back in (ReadBack.PENDING, ReadBack.RUNNING)

    @property
    def has_ended(self) -> bool:
        """Whether the gateway has nothing more to do by itself, even if the call is uncertain."""
        return self.status not in (*NOT_YET_SENT, Status.RUNNING) and not self.is_being_read_back

    @property
    def has_written(self) -> bool:
        """Whether it is a write that its provider has applied, or at least accepted."""
        return not self.is_read and self.effect in (Effect.APPLIED, Effect.ACCEPTED)

    @property
    def may_have_acted_before_refusing(self) -> bool:
        """Whether the service may have applied this write although it answered with an error."""
        # NyxID follows redirects, so the error may come from the page that the write led to.
        is_rate_limited = self.http_status == HTTPStatus.TOO_MANY_REQUESTS
        return self.service_refused and not (self.is_read or is_rate_limited)

    @property
    def is_in_doubt(self) -> bool:
        """Whether a write that is reported as not applied should be read back before a retry."""
        # Even after an earlier read-back found nothing, the write may have landed since.
        return bool(self.unclear_at) or self.may_have_acted_before_refusing

    @property
    def is_unproven(self) -> bool:
        """Whether it got a 404, perhaps after a redirect, and a read-back could not tell."""
        return self.http_status == HTTPStatus.NOT_FOUND and self.read_back == ReadBack.UNAVAILABLE

    @property
    def awaits_resume(self) -> bool:
        return self.status == Status.AUTHORIZATION_REQUIRED or (
            self.status == Status.APPROVAL_REQUIRED and bool(self.nyxid_approval_id)
        )
