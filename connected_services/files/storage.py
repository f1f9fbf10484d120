"""Files in Django's storage: hashed, each encrypted under a key of its own, and named by an id."""

import hashlib
import logging
import tempfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import IO, Any
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from connected_services import limits
from connected_services.files import names
from connected_services.models import StoredFile
from connected_services.proto import contracts_pb2
from foundation import media_types
from foundation.limits import MIB
from foundation.refusals import Unavailable

logger = logging.getLogger(__name__)
# Part of the stored format.
BLOCK_BYTES = 64 * 1024
_TAG_BYTES = 16


class StorageFailed(Unavailable):
    def __init__(self, message: str) -> None:
        next_action = "Ask an operator to check the gateway's file storage."
        super().__init__("FILE_STORAGE_FAILED", message, next_action)


@dataclass(frozen=True)
class Content:
    """A stored file's id, size, hash and key. The file's owner keeps this in the vault."""

    id: str
    size: int
    sha256: str
    key: str = field(repr=False)


def save(chunks: Iterable[bytes]) -> Content:
    """Encrypt and store a file. It is soon deleted unless its retention is extended."""
    key, digest, size = new_key(), hashlib.sha256(), 0

    def measured() -> Iterator[bytes]:
        nonlocal size
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
            yield chunk

    try:
        with tempfile.TemporaryFile() as encrypted:
            encrypted.writelines(encrypt(measured(), key))
            encrypted.seek(0)
            row = StoredFile.objects.create(kept_until=timezone.now() + limits.UNCLAIMED_LIFETIME)
            default_storage.save(_path(row.pk), File(encrypted))
    except OSError as error:
        logger.exception("Could not store a file")
        raise StorageFailed("The file could not be stored.") from error
    return Content(str(row.pk), size, digest.hexdigest(), key.hex())


def read(content: Content) -> Generator[bytes, None, None]:
    try:
        with default_storage.open(_path(content.id)) as encrypted:
            yield from decrypt(encrypted, bytes.fromhex(content.key))
    except (OSError, InvalidTag) as error:
        logger.exception("Could not read file %s", content.id)
        raise StorageFailed("The stored file is missing or damaged.") from error


def is_intact(content: Content) -> bool:
    try:
        return sum(map(len, read(content))) == content.size
    except StorageFailed:
        return False


def keep_until(content: Content, until: datetime) -> bool:
    """Keep the file at least until then. Return False if it is deleted, or about to be."""
    in_time = StoredFile.objects.filter(kept_until__gt=timezone.now() + limits.CLAIM_MARGIN)
    return bool(in_time.filter(pk=content.id).update(kept_until=Greatest("kept_until", until)))


def has_room(files: QuerySet[Any], size: int) -> bool:
    """Whether the quota allows a caller or a run with these files one more of this size."""
    used = files.aggregate(count=Count("pk"), size=Sum("size", default=0))
    return bool(used["count"] < limits.FILES_HELD and used["size"] + size <= limits.FILE_BYTES_HELD)


def quota() -> str:
    return f"{limits.FILES_HELD} files, of {limits.FILE_BYTES_HELD // MIB} MiB together"


def in_request(name: str, media_type: str, content: Content) -> contracts_pb2.File:
    """Describe a stored file for a request, replacing a name or type that is unsafe in a header."""
    return contracts_pb2.File(
        name=name if names.is_name(name) else names.safe_to_save(name),
        media_type=media_type if names.is_media_type(media_type) else media_types.UNKNOWN,
        size=content.size,
        sha256=content.sha256,
        stored=contracts_pb2.File.Stored(id=content.id, key=content.key),
    )


def content_of(file: contracts_pb2.File) -> Content:
    return Content(file.stored.id, file.size, file.sha256, file.stored.key)


def delete(file_id: UUID | str) -> None:
    default_storage.delete(_path(file_id))
    StoredFile.objects.filter(pk=file_id).delete()


def _path(file_id: UUID | str) -> str:
    return f"{str(file_id)[:2]}/{file_id}"


def new_key() -> bytes:
    return AESGCM.generate_key(256)


def encrypt(chunks: Iterable[bytes], key: bytes) -> Iterator[bytes]:
    # The last block is always short or empty, so that `decrypt` can detect truncation.
    cipher, numbers, pending = AESGCM(key), count(), bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= BLOCK_BYTES:
            yield cipher.encrypt(_nonce(next(numbers)), bytes(pending[:BLOCK_BYTES]), None)
            del pending[:BLOCK_BYTES]
    yield cipher.encrypt(_nonce(next(numbers)), bytes(pending), None)


def decrypt(encrypted: IO[bytes], key: bytes) -> Iterator[bytes]:
    """Yield the decrypted blocks. Raise InvalidTag at one that was changed, moved or lost."""
    cipher = AESGCM(key)
    for number in count():
        block = cipher.decrypt(_nonce(number), encrypted.read(BLOCK_BYTES + _TAG_BYTES), None)
        yield block
        if len(block) < BLOCK_BYTES:
            return


def _nonce(number: int) -> bytes:
    # A key encrypts one file, so a block's number never repeats under it.
    return number.to_bytes(12)
