import re
import uuid

from django.db import models

from workflows.identifiers import IDENTIFIER_CHARS
from workflows.language.model import CURRENT_VERSION, FIRST_VERSION
from workflows.models.drafts import Workflow


class Revision(models.Model):
    """The immutable YAML of a workflow and its children, identified by their hash."""

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="revisions")
    content_hash = models.CharField(max_length=96)
    # The `name` in its YAML, by which other workflows of the scope call it.
    name = models.CharField(max_length=255)
    yaml = models.TextField()
    inline_yamls = models.JSONField(default=dict, blank=True)
    # The version of the language in which it was first stored, and is always read.
    language_version = models.PositiveSmallIntegerField(
        default=CURRENT_VERSION, db_default=FIRST_VERSION
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workflow", "content_hash"], name="one_revision")
        ]

    def __str__(self) -> str:
        return revision_id(self.content_hash)


def revision_id(content_hash: str) -> str:
    return f"rev-{content_hash.rpartition(':')[2]}"


def is_revision_id(text: str) -> bool:
    return bool(re.fullmatch(r"rev-[0-9a-f]{64}", text))


class Binding(models.Model):
    """Makes a revision runnable. A run keeps the binding that it started with."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="bindings")
    # A client's own name for the revision. It applies only while this binding is the current one.
    alias = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    draft_version = models.PositiveIntegerField()
    bound_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)
    # It came back from a backup, after which its grants may have been revoked.
    is_restored = models.BooleanField(default=False, db_default=False)
    # It only holds a draft's text for rehearsals: it has no proof or grant, and is never current.
    is_draft = models.BooleanField(default=False, db_default=False)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        """The `revisionId` that clients see."""
        return self.alias or str(self.revision)

    @property
    def stopped_sites(self) -> "models.QuerySet[BoundCallSite]":
        """The call sites that are revoked, or known to have drifted."""
        return self.call_sites.exclude(revoked_at=None, drift_code="")


class BoundCallSite(models.Model):
    """A call site's proof and grant. Read them through `binding.proofs`, which verifies them."""

    binding = models.ForeignKey(Binding, models.PROTECT, related_name="call_sites")
    call_site_id = models.CharField(max_length=512)
    proof = models.BinaryField()
    grant = models.BinaryField()
    # A digest of both, starting with its recipe's version.
    seal = models.CharField(max_length=96)
    revoked_at = models.DateTimeField(null=True, blank=True)
    revoked_by = models.CharField(max_length=255, blank=True)
    # Set while the last comparison with NyxID's catalog has shown drift. It only ever refuses.
    drift_code = models.CharField(max_length=96, blank=True, db_default="")
    drift_changes = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["binding", "call_site_id"], name="one_proof_per_site")
        ]

    def __str__(self) -> str:
        return self.call_site_id

    @property
    def grant_id(self) -> uuid.UUID:
        """The grant's id in the audit trail. A primary key could be reused after a restore."""
        return uuid.uuid5(self.binding_id, self.call_site_id)
