from django.db import models


class FormSubmission(models.Model):
    """One press of a form's button, kept so that a repeat can be given the same result."""

    # A keyed digest of the person, the page that they saw and what they sent.
    id = models.UUIDField(primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    has_ended = models.BooleanField(default=False)
    # Where the view redirected to. Empty until it has, and if it crashed.
    location = models.TextField(blank=True)
    # What it told the person, as `MessageEncoder` writes it.
    messages = models.TextField(default="[]")

    def __str__(self) -> str:
        return str(self.pk)
