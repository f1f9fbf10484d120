"""Chat bots. Change these rows inside `channels.locks`. Their secrets and text are in the vault."""

import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from approvals.models import Contact
from connected_services.limits import LABEL_CHARS
from foundation.limits import IDENTIFIER_CHARS


class Registration(models.Model):
    """An Agent Key to which NyxID routes a bot's messages."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.CharField(max_length=255, db_index=True)
    name = models.CharField(max_length=LABEL_CHARS)
    key_id = models.CharField(max_length=IDENTIFIER_CHARS, unique=True)
    # On Telegram, without the @. Its owner gives it: neither a callback nor the key can tell it.
    username = models.CharField(max_length=LABEL_CHARS, blank=True, db_default="")
    lends_key = models.BooleanField("senders who have not linked may use this key", default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # A message from before this may have been answered, and forgotten with the restore.
    restored_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "bot"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:conversations_registration_change", args=[self.pk])

    @property
    def agent(self) -> str:
        """The caller as which its linked senders act."""
        return f"channel:{self.pk}"

    @property
    def owner_address(self) -> str:
        """The owner's email address or subject. Unlike a name, neither can be made up."""
        contact = Contact.objects.filter(pk=self.owner).first()
        return contact.email if contact and contact.email else self.owner


class Sender(models.Model):
    """Someone who writes to one bot. To another bot they are another sender."""

    registration = models.ForeignKey(Registration, models.CASCADE, "senders", db_index=False)
    platform = models.CharField(max_length=IDENTIFIER_CHARS)
    tenant = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    platform_id = models.CharField(max_length=IDENTIFIER_CHARS)
    # The sender chooses it, so it proves nothing.
    name = models.CharField(max_length=LABEL_CHARS, blank=True)
    # The link that they act by. It outlasts that link until they send /unbind or link again, so
    # that they never drop to the bot's key unawares.
    link_id = models.UUIDField(null=True, blank=True)
    seen_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["registration", "platform", "tenant", "platform_id"], name="one_sender"
            )
        ]

    def __str__(self) -> str:
        known_as = f" “{self.name}”" if self.name else ""
        return f"{self.platform.capitalize()} user {self.platform_id}{known_as}"


class LinkQuerySet(models.QuerySet["Link"]):
    def confirmed(self) -> "LinkQuerySet":
        return self.filter(expires_at=None)

    def unconfirmed(self) -> "LinkQuerySet":
        return self.exclude(expires_at=None)

    def awaiting_code(self) -> "LinkQuerySet":
        return self.filter(expires_at__gt=timezone.now()).exclude(code_digest="")


class Link(models.Model):
    """Links a sender to a NyxID account. It is requested, consented to, then confirmed in chat."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    sender = models.ForeignKey(Sender, models.CASCADE, "links")
    chat_id = models.CharField(max_length=IDENTIFIER_CHARS)
    # The digest of OAuth's `state`, until the browser returns it.
    state_digest = models.CharField(max_length=64, blank=True, db_index=True)
    # The digest of that state with the cookie of the browser that returned it.
    browser_digest = models.CharField(max_length=64, blank=True, db_default="", db_index=True)
    # Set at the consent.
    subject = models.CharField(max_length=255, blank=True, db_index=True)
    code_digest = models.CharField(max_length=64, blank=True)
    wrong_guesses = models.PositiveSmallIntegerField(default=0)
    # Null once it is confirmed.
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = LinkQuerySet.as_manager()

    class Meta:
        verbose_name = "linked chat"
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["sender"], condition=Q(expires_at=None), name="one_confirmed_link"
            ),
            models.UniqueConstraint(
                fields=["sender"], condition=~Q(expires_at=None), name="one_unconfirmed_link"
            ),
        ]

    def __str__(self) -> str:
        return f"Link {self.pk}"


class Revocation(models.Model):
    """An unused broker binding, kept until NyxID confirms that it is revoked."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # The /unbind message whose reply reports it.
    message = models.ForeignKey("Message", models.SET_NULL, "revocations", null=True, blank=True)
    due_at = models.DateTimeField(db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Revocation {self.pk}"


class Dialogue(models.Model):
    """One sender's messages in one chat. One worker at a time processes them."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    sender = models.ForeignKey(Sender, models.CASCADE, "dialogues", db_index=False)
    chat_id = models.CharField(max_length=IDENTIFIER_CHARS)
    # The current conversation, and the link that it acts by. Either may be deleted at any time,
    # and a link that has gone must not come to mean the bot's key, so neither is a foreign key.
    conversation_id = models.UUIDField(null=True, blank=True, unique=True)
    link_id = models.UUIDField(null=True, blank=True)

    leased_until = models.DateTimeField(null=True, blank=True)
    # Counts wake-ups, so that a worker about to release its lease can detect a new one.
    wakes = models.PositiveIntegerField(default=0)
    # When the sweep enqueues it, unless a worker has done its work by then.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sender", "chat_id"], name="one_dialogue")]

    def __str__(self) -> str:
        return f"Dialogue {self.pk}"


class Kind(models.TextChoices):
    PROMPT = "prompt", "Message"
    CODE = "code", "Link code"
    INIT = "init", "/init"
    UNBIND = "unbind", "/unbind"
    STOP = "stop", "/stop"
    NEW = "new", "/new"
    RESUME = "resume", "/resume"
    HELP = "help", "/help"


class Stage(models.TextChoices):
    WAITING = "waiting", "Waiting its turn"
    RUNNING = "running", "Being answered"
    CLOSED = "closed"


class Fate(models.TextChoices):
    ANSWERED = "answered"
    FAILED = "failed"
    BLOCKED = "blocked", "Stopped at a write"
    STOPPED = "stopped"
    DELETED = "deleted", "Conversation deleted"
    NOT_LINKED = "not_linked", "Not linked"
    LINK_ENDED = "link_ended", "Link ended"
    KEY_WITHDRAWN = "key_withdrawn", "Key withdrawn"
    REMINDED = "reminded", "Reminded to approve"
    NOT_TEXT = "not_text", "Not text"
    TOO_LONG = "too_long", "Too long"
    TOO_FAST = "too_fast", "Too fast"
    TOO_MANY = "too_many", "Too many waiting"
    EXPIRED = "expired", "Waited too long"
    IGNORED = "ignored", "Ignored: a bot, an edit or another bot's command"
    RESTORED = "restored", "Dropped by a restore"


class Message(models.Model):
    """A message that NyxID relayed. The row outlasts its text, so that duplicates are detected."""

    registration = models.ForeignKey(Registration, models.CASCADE, "messages", db_index=False)
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, "messages", db_index=False)
    relay_id = models.CharField(max_length=IDENTIFIER_CHARS, unique=True)
    # The digest of the platform's event id, if it gave one.
    event_digest = models.CharField(max_length=96, blank=True)
    kind = models.CharField(max_length=8, choices=Kind)
    is_private = models.BooleanField()
    # The sender's link when it came. It acts by that link or not at all.
    link_id = models.UUIDField(null=True, blank=True)

    stage = models.CharField(max_length=8, choices=Stage, default=Stage.WAITING)
    # While it is running, a fate says why its turn is being stopped.
    fate = models.CharField(max_length=16, choices=Fate, blank=True)
    turn_id = models.UUIDField(null=True, blank=True, unique=True)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["registration", "event_digest"],
                condition=~Q(event_digest=""),
                name="one_message_per_event",
            ),
            models.UniqueConstraint(
                fields=["dialogue"], condition=Q(stage="running"), name="one_running_message"
            ),
        ]
        indexes = [
            models.Index(fields=["dialogue", "stage"]),
            models.Index(fields=["registration", "-id"]),
        ]

    def __str__(self) -> str:
        return f"Message {self.relay_id}"


class Delivery(models.TextChoices):
    QUEUED = "queued", "queued"
    SENDING = "sending", "being sent"
    SENT = "sent", "sent"
    REFUSED = "refused", "refused by NyxID"
    UNCLEAR = "unclear", "may not have arrived"
    ABANDONED = "abandoned", "not sent"


class Reply(models.Model):
    message = models.ForeignKey(Message, models.CASCADE, "replies", db_index=False)
    # Empty for the answer. For a notice, what the turn waits for.
    occasion = models.CharField(max_length=64, blank=True)
    delivery = models.CharField(max_length=16, choices=Delivery, default=Delivery.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    not_before = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["message", "occasion"], name="one_reply")]

    def __str__(self) -> str:
        return f"Reply {self.pk}"
