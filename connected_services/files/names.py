"""Validates a file's name and media type, which are untrusted and are written into headers."""

import re

from django.core.files.uploadedfile import UploadedFile

from connected_services import limits
from foundation import media_types
from foundation.text import one_line

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_RESERVED = re.compile(r'[<>:"|?*]')


def is_name(name: str) -> bool:
    return bool(name.strip()) and len(name) <= limits.FILE_NAME_CHARS and not _CONTROL.search(name)


def is_media_type(media_type: str) -> bool:
    return len(media_type) <= limits.MEDIA_TYPE_CHARS and media_types.is_well_formed(media_type)


def safe_to_save(name: str) -> str:
    """Return a file name without directories, reserved characters or a leading dot."""
    last_part = name.replace("\\", "/").rpartition("/")[2]
    return _RESERVED.sub("_", one_line(last_part, limits.FILE_NAME_CHARS)).strip(". ") or "file"


def media_type_of(upload: UploadedFile) -> str:
    """Return an upload's media type with its charset, which Django stores separately."""
    media_type = upload.content_type or media_types.UNKNOWN
    charset = (upload.content_type_extra or {}).get("charset")
    if isinstance(charset, bytes):
        return f"{media_type}; charset={charset.decode(errors='replace')}"
    return media_type
