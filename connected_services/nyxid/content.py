"""Streams a request's body, reading its files from the storage as they are sent."""

import secrets
from collections.abc import Iterable, Iterator

from connected_services.files import storage
from connected_services.proto.contracts_pb2 import File, ProxyRequest
from foundation import media_types

# As browsers write a file's name.
_ESCAPES = str.maketrans({'"': "%22", "\\": "%5C"})


class _Pieces:
    """A body that can be iterated more than once, since a rate-limited read is sent again."""

    def __init__(self, *pieces: bytes | File) -> None:
        self._pieces = pieces
        self.size = sum(len(each) if isinstance(each, bytes) else each.size for each in pieces)

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._pieces:
            if isinstance(piece, bytes):
                yield piece
            elif piece.HasField("stored"):
                yield from storage.read(storage.content_of(piece))
            else:
                yield piece.inline


def content_of(request: ProxyRequest) -> tuple[bytes | Iterable[bytes] | None, dict[str, str]]:
    """Return the request's content, and the headers that describe it."""
    if request.parts:
        boundary = secrets.token_hex(16)
        content = _Pieces(*_multipart(request.parts, boundary))
        headers = {"content-type": f"{media_types.MULTIPART}; boundary={boundary}"}
    elif request.HasField("file"):
        content, headers = _Pieces(request.file), {}
    else:
        return request.body if request.HasField("body") else None, {}
    return content, headers | {"content-length": str(content.size)}


def _multipart(parts: Iterable[ProxyRequest.Part], boundary: str) -> Iterator[bytes | File]:
    for part in parts:
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{part.name}"'
        if part.HasField("file"):
            name, media_type = part.file.name.translate(_ESCAPES), part.file.media_type
            yield f'{head}; filename="{name}"\r\nContent-Type: {media_type}\r\n\r\n'.encode()
            yield from (part.file, b"\r\n")
        else:
            yield f"{head}\r\n\r\n{part.text}\r\n".encode()
    yield f"--{boundary}--\r\n".encode()
