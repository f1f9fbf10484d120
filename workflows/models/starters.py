"""What schedules and triggers share. Each is a starter: it starts runs with nobody there."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Any, ClassVar

from django.db import models
from django.urls import reverse

from connected_services.models import Agent
from connected_services.models.minted_key import KeyState, MintedKey
from workflows import limits
from workflows.models.bindings import Revision
from workflows.models.drafts import Workflow
from workflows.models.runs import Run


class Starter(models.Model):
    """Runs its workflow's bound revision as its creator, with a key of its own."""

    # "schedule" or "trigger": in messages, audit events, notices and vault names.
    noun: ClassVar[str]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="%(class)ss")
    display_name = models.CharField(max_length=limits.NAME_CHARS)
    creator = models.CharField(max_length=255, db_index=True)
    # What its calls are made as, so that rules and budgets outlast its key. Null until it is saved.
    agent = models.OneToOneField(Agent, models.PROTECT, null=True, related_name="+")
    # A digest of each write that its creator confirmed, by call site.
    confirmed_writes = models.JSONField()
    # The revision that was bound when they last saved it.
    confirmed_revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    enabled = models.BooleanField(default=True)

    # What NyxID last showed to be in the way, and of which binding.
    finding_code = models.CharField(max_length=96, blank=True)
    finding_message = models.TextField(blank=True)
    finding_binding_id = models.UUIDField(null=True, blank=True)
    # Why a run that is due waits for NyxID. It is tried again by itself.
    outage = models.TextField(blank=True)
    # The blocker that its creator was last notified of.
    told_code = models.CharField(max_length=96, blank=True)

    # Every change raises it, so that work which began before the change does nothing.
    version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    if TYPE_CHECKING:
        keys: models.Manager[Any]

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.display_name

    def get_absolute_url(self) -> str:
        return reverse(f"admin:workflows_{self.noun}_change", args=[self.pk])

    @property
    def public_id(self) -> str:
        return str(self.pk)

    @property
    def is_one_shot(self) -> bool:
        return False

    @property
    def is_completed(self) -> bool:
        """Whether it will never start a run again."""
        return False

    @property
    def was_rebound_by_another(self) -> bool:
        """Whether someone else has bound a revision that the creator has not confirmed."""
        binding = self.workflow.binding
        if binding is None or binding.bound_by == self.creator:
            return False
        return binding.revision_id != self.confirmed_revision_id

    @property
    def standing_confirmations(self) -> dict[str, str]:
        return {} if self.was_rebound_by_another else self.confirmed_writes

    @property
    def key(self) -> StarterKey | None:
        return self.keys.filter(state=KeyState.ACTIVE).first()

    def new_key(self, name: str, **fields: Any) -> StarterKey:
        """Return an unsaved key, which belongs to no starter until it is activated."""
        raise NotImplementedError

    def open_runs(self) -> models.QuerySet[Run]:
        raise NotImplementedError

    def vault_name(self, part: str) -> str:
        return f"{self.noun}:{self.pk}:{part}"

    def as_read(self) -> models.QuerySet[Any]:
        """Select its row, unless that has changed since it was read."""
        return type(self)._default_manager.filter(pk=self.pk, version=self.version)


class StarterKey(MintedKey):
    """A key minted for one starter, which it may outlive. `purpose` names the link to that."""

    class Meta:
        abstract = True

    @property
    def starter(self) -> Starter | None:
        starter: Starter | None = getattr(self, self.purpose)
        return starter

    @property
    def starter_name(self) -> str:
        return str(getattr(self, f"{self.purpose}_name"))


def starters_of(workflow: Workflow) -> list[Starter]:
    return [*workflow.schedules.all(), *workflow.triggers.all()]
