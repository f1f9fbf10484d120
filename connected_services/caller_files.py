"""The files that a caller has uploaded or downloaded. Only it and its owner can reach them."""

import json
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from connected_services import vault
from connected_services.callers.caller import Caller
from connected_services.files import storage
from connected_services.files.storage import Content
from connected_services.models import CallerFile
from connected_services.proto import contracts_pb2
from foundation.refusals import Refusal

Identity = tuple[str, str]


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    content: Content

    def document(self) -> dict[str, Any]:
        return {
            "file_id": self.content.id,
            "name": self.name,
            "media_type": self.media_type,
            "size_bytes": self.content.size,
            "sha256": self.content.sha256,
        }


def add(identity: Identity, file: File) -> None:
    """Register a newly stored file as the caller's, or delete it if the caller is over quota."""
    content, (owner, caller) = file.content, identity
    expires_at = timezone.now() + settings.PAYLOAD_RETENTION
    if not _has_room(identity, content.size):
        storage.delete(content.id)
        next_action = "Remove files that are no longer needed, with DELETE /api/files/{file_id}."
        raise Refusal(
            "TOO_MANY_FILES", f"A caller holds at most {storage.quota()}.", next_action, status=409
        )
    with transaction.atomic():
        if not storage.keep_until(content, expires_at):
            raise storage.StorageFailed("Storing the file took too long.")
        CallerFile.objects.create(
            stored_id=content.id,
            owner=owner,
            caller=caller,
            size=content.size,
            expires_at=expires_at,
        )
        vault.put(_name(content.id), json.dumps(asdict(file)).encode(), expires_at)


def get(caller: Caller, file_id: UUID) -> File:
    if file := _find(_visible_to(caller), file_id):
        return file
    message = "This caller has no such file, or it is no longer kept."
    raise Refusal("FILE_NOT_FOUND", message, "Upload or download it again.", status=404)


def delete(caller: Caller, file_id: UUID) -> None:
    storage.delete(get(caller, file_id).content.id)
    vault.drop(_name(file_id))


def for_request(caller: Caller, file_id: str) -> contracts_pb2.File | None:
    return _for_request(_visible_to(caller), file_id)


def own_for_request(identity: Identity, file_id: str) -> contracts_pb2.File | None:
    return _for_request(_owned_by(identity), file_id)


def _for_request(rows: QuerySet[CallerFile], file_id: str) -> contracts_pb2.File | None:
    try:
        file = _find(rows, UUID(file_id))
    except ValueError:
        return None
    return storage.in_request(file.name, file.media_type, file.content) if file else None


def _find(rows: QuerySet[CallerFile], file_id: UUID) -> File | None:
    if not (rows.filter(pk=file_id).exists() and (kept := vault.get(_name(file_id)))):
        return None
    details = json.loads(kept)
    return File(details["name"], details["media_type"], Content(**details["content"]))


def _visible_to(caller: Caller) -> QuerySet[CallerFile]:
    if caller.is_person:
        return CallerFile.objects.filter(owner=caller.subject)
    return _owned_by(caller.identity)


def _owned_by(identity: Identity) -> QuerySet[CallerFile]:
    return CallerFile.objects.filter(owner=identity[0], caller=identity[1])


def _has_room(identity: Identity, size: int) -> bool:
    kept = _owned_by(identity).filter(expires_at__gt=timezone.now())
    return storage.has_room(kept, size)


def _name(file_id: UUID | str) -> str:
    return f"file:{file_id}"
