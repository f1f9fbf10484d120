from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from connected_services import audit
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
        audit.record_policy_change(record, actor, change)
