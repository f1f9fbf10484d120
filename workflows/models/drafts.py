from urllib.parse import urlencode

from django.db import models
from django.urls import reverse

from approvals.limits import REASON_CHARS
from workflows import limits
from workflows.identifiers import IDENTIFIER_CHARS
from workflows.models.deletable import Deletable, unique_while_live
from workflows.models.scopes import Scope, Team


class Workflow(Deletable):
    """A team's workflow. Its member, workflow and published service ids are independent."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="workflows")
    team = models.ForeignKey(Team, models.PROTECT, related_name="workflows")
    member_id = models.CharField(max_length=IDENTIFIER_CHARS)
    workflow_id = models.CharField(max_length=IDENTIFIER_CHARS)
    # Empty until the first binding.
    published_service_id = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    name = models.CharField(max_length=limits.NAME_CHARS)

    # The number of the newest draft.
    version = models.PositiveIntegerField(default=0)
    binding = models.ForeignKey("Binding", models.PROTECT, null=True, blank=True, related_name="+")
    binding_requested_by = models.CharField(max_length=255, blank=True)
    binding_requested_at = models.DateTimeField(null=True, blank=True)
    # A binder's no to that request. It stays until the next request or binding.
    declined_version = models.PositiveIntegerField(null=True, blank=True)
    declined_by = models.CharField(max_length=255, blank=True, db_default="")
    declined_reason = models.CharField(max_length=REASON_CHARS, blank=True, db_default="")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated_at"]
        constraints = [
            unique_while_live("scope", "member_id", name="one_member_per_id"),
            unique_while_live("scope", "workflow_id", name="one_workflow_per_id"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def draft(self) -> "Draft":
        return self.drafts.get(version=self.version)

    @property
    def is_declined(self) -> bool:
        return self.declined_version == self.version

    def clear_binding_request(self) -> None:
        """Forget the request for binding, and its answer. The caller saves the workflow."""
        self.binding_requested_by, self.binding_requested_at = "", None
        self.declined_version, self.declined_by, self.declined_reason = None, "", ""

    @property
    def grants_url(self) -> str:
        return reverse("admin:workflows_workflow_bind", args=[self.pk])

    @property
    def studio_url(self) -> str:
        if self.deleted_at:
            # Its ids may now be another workflow's.
            return reverse("admin:workflows_workflow_change", args=[self.pk])
        member = f"/scopes/{self.scope_id}/teams/{self.team.team_id}/members/{self.member_id}"
        return f"{member}/workflow?{urlencode({'workflowId': self.workflow_id})}"


class Draft(models.Model):
    """One saved version of a workflow. Drafts are never changed, so they form its history."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="drafts")
    version = models.PositiveIntegerField()
    yaml = models.TextField(blank=True)
    inline_yamls = models.JSONField(default=dict, blank=True)
    layout = models.JSONField(null=True, blank=True)
    author = models.CharField(max_length=255)
    author_agent = models.CharField(max_length=255)
    # The Studio agent saves as the caller that is chatting with it.
    is_by_studio_agent = models.BooleanField(db_default=False)
    # Null unless it was pushed from a file. Then it is the newest version that was edited here,
    # or pushed by another caller, and not overruled since. A later push must have seen it. Or 0.
    pushed_after = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "version"], name="one_draft_per_version")
        ]

    def __str__(self) -> str:
        return f"Version {self.version}"
