from django.db import models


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


class KnownAdmin(models.Model):
    """An organisation's admin, as NyxID last showed them. It tells nobody who the others are."""

    person = models.CharField(max_length=255)
    organisation_id = models.CharField(max_length=255, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "organisation_id"], name="admin_once")
        ]

    def __str__(self) -> str:
        return f"{self.person} administers {self.organisation_id}"
