import re
import uuid
from collections.abc import Mapping

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.urls import reverse

from approvals import limits

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")


class Risk(models.TextChoices):
    READ_ONLY = "read_only", "Only reads"
    WRITE = "write", "Changes data"
    DESTRUCTIVE = "destructive", "Deletes data"


# A rule's risk that stands for two of a call's.
ANY_CHANGE = "any_change"
RULE_RISKS = [*Risk.choices, (ANY_CHANGE, "Any change")]

# A workflow's step may declare that a POST only reads. Nothing else lowers a method's risk.
_METHODS_NEVER_AT: dict[str, tuple[str, ...]] = {
    Risk.READ_ONLY: ("PUT", "PATCH", "DELETE"),
    Risk.WRITE: ("DELETE",),
}


def path_mistake(pattern: str, placeholder: str) -> str:
    """Explain why no path can match, or return "". `placeholder` is the syntax for a wildcard."""
    if "://" in pattern or "#" in pattern or "=" in pattern.partition("?")[2]:
        return "Give a path inside the service, without a host or a query."
    if re.match(rf"({'|'.join(METHODS)})\s", pattern, re.IGNORECASE):
        return "Give the path without its method."
    if re.search(r"/(:\w+|<[\w:]+>)(/|$)", pattern):
        return f"Write {placeholder} for a part of the path that varies."
    if re.match(r"/?api/v1/proxy/s/", pattern):
        return "Give the path inside the service, without NyxID's proxy route."
    return ""


def validate_path_pattern(pattern: str) -> None:
    """Reject a pattern that no path can match, since its rule would silently protect nothing."""
    if re.search(r"\{[^{}/]*\}", pattern):
        raise ValidationError("Write * in place of a {placeholder}.")
    if mistake := path_mistake(pattern, "*"):
        raise ValidationError(mistake)


class Rule(models.Model):
    """Allows, asks about or denies the calls that meet all of its conditions."""

    class Level(models.TextChoices):
        SITE = "site", "The whole site"
        ORGANISATION = "organisation", "An organisation's services"
        OWNER = "owner", "My own calls"

    class Decision(models.TextChoices):
        """Ordered from the most lenient to the strictest."""

        ALLOW = "allow"
        ASK = "ask"
        DENY = "deny"

    level = models.CharField("applies to", max_length=16, choices=Level, default=Level.OWNER)
    # The owner's subject or the organisation's id. Empty for the site.
    holder = models.CharField(max_length=255, blank=True)
    position = models.PositiveIntegerField(
        blank=True, help_text="In each list the first matching rule counts. Empty puts it last."
    )
    decision = models.CharField(max_length=8, choices=Decision)

    user_service_id = models.CharField(max_length=255, blank=True, help_text="One exact account.")
    # What the account was called when the rule was saved, for when NyxID no longer lists it.
    account_name = models.TextField(blank=True, editable=False, default="", db_default="")
    catalog_slug = models.CharField(
        max_length=255, blank=True, help_text="Every account of one service, such as api-github."
    )
    methods = models.JSONField(default=list, blank=True)
    path_pattern = models.CharField(
        max_length=limits.PATTERN_CHARS,
        blank=True,
        validators=[validate_path_pattern],
        help_text="Such as /repos/*/issues. A * matches anything, slashes included.",
    )
    risk = models.CharField(max_length=16, choices=RULE_RISKS, blank=True)
    tool_set = models.CharField(max_length=32, blank=True)
    caller = models.CharField(
        max_length=255, blank=True, help_text="One agent, as GET /api/me names it."
    )
    # What `caller` was when the gateway lost the means to recognise that agent.
    lost_caller = models.CharField(max_length=255, blank=True, editable=False)

    # What `conditions` says in place of each id. Agents are given ids, and people names.
    names: Mapping[str, str] = {}

    class Meta:
        ordering = ["level", "holder", "position", "id"]
        indexes = [models.Index(fields=["level", "holder"])]

    def __str__(self) -> str:
        return f"{self.get_decision_display()}: {self.conditions}"

    def clean(self) -> None:
        if mistake := self._risk_mistake():
            raise ValidationError({"risk": mistake})

    def impossible_conditions(self) -> dict[str, str]:
        """Return, by field, the conditions that no call can meet. NyxID is not consulted."""
        found = {"risk": mistake} if (mistake := self._risk_mistake()) else {}
        try:
            validate_path_pattern(self.path_pattern)
        except ValidationError as error:
            found["path_pattern"] = error.messages[0]
        if self.names_lost_caller:
            found["caller"] = "It has had another id since SECRET_KEY changed. Name it again."
        return found

    @property
    def names_lost_caller(self) -> bool:
        return bool(self.caller) and self.caller == self.lost_caller

    @property
    def covered_risks(self) -> set[str]:
        wider = {"": Risk.values, ANY_CHANGE: [Risk.WRITE.value, Risk.DESTRUCTIVE.value]}
        return set(wider.get(self.risk, [self.risk]))

    @property
    def possible_risks(self) -> set[str]:
        """The covered risks that a call with one of the rule's methods can have."""
        return {risk for method in self.methods or METHODS for risk in self._risks_of(method)}

    def _risks_of(self, method: str) -> list[str]:
        return [r for r in self.covered_risks if method not in _METHODS_NEVER_AT.get(r, ())]

    def _risk_mistake(self) -> str:
        if method := next((each for each in self.methods if not self._risks_of(each)), None):
            advice = ", or choose any change" if self.risk == Risk.WRITE else ""
            return f"A {method} never has this risk. Leave out the method or the risk{advice}."
        return ""

    @property
    def conditions(self) -> str:
        risk = {"read_only": "read-only", ANY_CHANGE: "write or destructive"}.get(
            self.risk, self.risk
        )
        account, agent = (self.names.get(id, id) for id in (self.user_service_id, self.caller))
        words = [
            (risk, risk),
            (self.methods, ", ".join(self.methods)),
            (True, "calls"),
            (self.path_pattern, f"to {self.path_pattern}"),
            (self.catalog_slug, f"on {self.catalog_slug}"),
            (self.user_service_id, f"on account {account}"),
            (self.caller, f"from {agent}"),
            (self.tool_set, f"through the {self.tool_set} tools"),
        ]
        text = " ".join(phrase for applies, phrase in words if applies)
        return "all calls" if text == "calls" else text


class Contact(models.Model):
    """A subject known to be a person, and how to reach them."""

    subject = models.CharField(max_length=255, primary_key=True)
    name = models.CharField(max_length=255, blank=True)
    email = models.CharField(max_length=255, blank=True)

    def __str__(self) -> str:
        return self.name or self.email or self.subject


class ApproverQuerySet(models.QuerySet["Approver"]):
    def answered_for_by(self, subject: str) -> models.QuerySet:
        """Return the accounts that a subject approves for. Nobody approves for another person."""
        people = Contact.objects.values("subject")
        return self.filter(person=subject).exclude(account__in=people).values("account")

    def owners_seen_by(self, subject: str) -> list[str]:
        """Return the subject and the accounts that it approves for."""
        # A list, because a subquery can make the database scan the table.
        return [subject, *self.answered_for_by(subject).values_list("account", flat=True)]


class Approver(models.Model):
    """A person who approves calls for an organisation or a service account."""

    account = models.CharField(
        max_length=255, help_text="The NyxID subject of the organisation or service account."
    )
    account_name = models.CharField(
        max_length=255,
        blank=True,
        default="",
        db_default="",
        help_text="What the pages call that account.",
    )
    person = models.CharField(max_length=255, help_text="The approver's NyxID subject.")

    objects = ApproverQuerySet.as_manager()

    class Meta:
        ordering = ["account", "person"]
        constraints = [models.UniqueConstraint(fields=["account", "person"], name="approver_once")]

    def __str__(self) -> str:
        person = Contact.objects.filter(pk=self.person).first() or self.person
        return f"{person} approves for {self.account_name or self.account}"


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def for_approver(self, subject: str) -> "ApprovalQuerySet":
        theirs = self.filter(owner__in=Approver.objects.owners_seen_by(subject))
        return theirs.filter(Q(owner=subject) | Q(owner_decides=False))


class Approval(models.Model):
    """One question to a person about one frozen call. It is answered once."""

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

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.CharField(max_length=255, blank=True)
    reason = models.CharField(max_length=limits.REASON_CHARS, blank=True)

    # When to try the notification next. Null once it has been delivered or given up.
    notify_at = models.DateTimeField(null=True, blank=True)
    notify_attempts = models.PositiveSmallIntegerField(default=0)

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

    def earlier_denials(self) -> "ApprovalQuerySet":
        """Return the denials of this same request by any of the owner's agents, newest first."""
        denied = Approval.objects.filter(owner=self.owner, status=self.Status.DENIED)
        return denied.filter(digest=self.digest, created_at__lt=self.created_at)

    @property
    def url(self) -> str:
        return settings.PUBLIC_URL + approval_page(self.pk)


def approval_page(approval_id: uuid.UUID) -> str:
    return reverse("admin:approvals_approval_change", args=[approval_id])
