"""Starting a run once, however often its invocation is sent under one idempotency key."""

import hashlib
from collections.abc import Sequence
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from connected_services.files import names
from connected_services.models import Restore
from foundation.digests import digest
from foundation.refusals import Refusal
from workflows.models import Run


def request_digest(
    run: Run,
    prompt: str,
    revision_id: str,
    uploads: Sequence[UploadedFile],
    stand_ins: dict[str, Any],
    *,
    of_draft: bool,
) -> str:
    """Digest the request but not the binding, so that a repeat still matches after rebinding."""
    files = [[each.name, names.media_type_of(each), _sha256(each)] for each in uploads]
    asked = [run.workflow_id, run.mode, prompt, revision_id, files, stand_ins]
    return digest("aevatar.draft-rehearsal.v1" if of_draft else "aevatar.invocation.v1", asked)


def earlier_run_with_key(run: Run) -> Run | None:
    """Return the earlier run with this idempotency key. Refuses a different request."""
    if not (
        run.idempotency_key and (first := _runs_with_key(run).filter(caller=run.caller).first())
    ):
        return None
    if first.request_digest != run.request_digest:
        raise Refusal(
            "IDEMPOTENCY_CONFLICT",
            "This idempotency key was already used for a different invocation.",
            "Use a new key for a new run.",
            status=409,
            runId=str(first.pk),
        )
    first.is_replay = True
    return first


def may_repeat_a_lost_run(run: Run) -> bool:
    """Return whether the same request ran before SECRET_KEY changed every Agent Key's name."""
    if not (run.idempotency_key and (changed_at := Restore.secret_key_changed_at())):
        return False
    identical = _runs_with_key(run).filter(request_digest=run.request_digest).exclude(pk=run.pk)
    return identical.filter(created_at__lt=changed_at).exists()


def _runs_with_key(run: Run) -> QuerySet[Run]:
    # Repeating the constraint's condition lets the database use its partial index.
    keyed = Run.objects.exclude(idempotency_key="")
    return keyed.filter(invoker=run.invoker, idempotency_key=run.idempotency_key)


def _sha256(upload: UploadedFile) -> str:
    content = hashlib.sha256()
    for chunk in upload.chunks():
        content.update(chunk)
    return content.hexdigest()
