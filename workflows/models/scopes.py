from django.db import models
from django.urls import reverse

from workflows import limits
from workflows.identifiers import IDENTIFIER_CHARS, validate_identifier
from workflows.models.deletable import Deletable, unique_while_live


class Role(models.TextChoices):
    """A role in a scope. Each role includes the ones before it."""

    VIEWER = "viewer"
    RUNNER = "runner"
    AUTHOR = "author"
    BINDER = "binder"
    ADMIN = "admin"

    def and_above(self) -> list[str]:
        return Role.values[Role.values.index(self) :]


class Scope(Deletable):
    """A group of people who share workflows. It does not decide whose credential a run uses."""

    id = models.CharField(primary_key=True, max_length=IDENTIFIER_CHARS, editable=False)
    name = models.CharField(max_length=limits.NAME_CHARS)
    personal_for = models.CharField(max_length=255, blank=True, editable=False)

    class Meta:
        ordering = ["name", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["personal_for"],
                condition=~models.Q(personal_for=""),
                name="one_personal_scope",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_scope_change", args=[self.pk])


class Membership(models.Model):
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="memberships")
    subject = models.CharField(max_length=255, db_index=True, help_text="Their NyxID subject.")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        ordering = ["scope", "subject"]
        constraints = [models.UniqueConstraint(fields=["scope", "subject"], name="one_role")]

    def __str__(self) -> str:
        return f"{self.subject} is {self.role} of {self.scope}"


class Team(Deletable):
    DEFAULT_ID = "default"

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="teams")
    team_id = models.CharField(max_length=IDENTIFIER_CHARS, validators=[validate_identifier])
    name = models.CharField(max_length=limits.NAME_CHARS)

    class Meta:
        ordering = ["scope", "id"]
        constraints = [unique_while_live("scope", "team_id", name="one_team_per_id")]

    def __str__(self) -> str:
        return self.name
