from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from approvals.signals import policy_changed
from console.framework.base import EditableAdmin
from console.sign_in.person import person_of


class AuditedAdmin(EditableAdmin):
    """Each change is audited in the transaction that Django makes it in."""

    def save_model(self, request: HttpRequest, obj: Model, form: Any, change: bool) -> None:
        obj.save()
        self._announce(request, obj, "saved")

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        self._announce(request, obj, "deleted")
        obj.delete()

    def _announce(self, request: HttpRequest, record: Model, change: str) -> None:
        actor = person_of(request).subject
        policy_changed.send(self.model, record=record, actor=actor, change=change)
