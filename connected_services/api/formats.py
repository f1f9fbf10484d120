"""The API's JSON parser and renderer, with their size limits."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from django.http import HttpRequest
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from connected_services import limits
from foundation.limits import ARGUMENT_DEPTH
from foundation.refusals import Refusal, invalid_arguments
from foundation.text import compact_json, is_deeper_than, parse_arguments


def read_body(stream: IO[Any] | HttpRequest, max_bytes: int = limits.ARGUMENT_BYTES) -> bytes:
    content: bytes = stream.read(max_bytes + 1)
    if len(content) > max_bytes:
        message = f"The request body is larger than {max_bytes} bytes."
        raise Refusal("REQUEST_TOO_LARGE", message, "Send less in one call.", status=413)
    return content


def usable_arguments(value: Any) -> Any:
    """Apply a request body's JSON limits to arguments that came inside another message."""
    if is_deeper_than(value, ARGUMENT_DEPTH):
        raise invalid_arguments(f"`arguments` is nested deeper than {ARGUMENT_DEPTH} levels.")
    with _explaining_bad_json("`arguments`"):
        return parse_arguments(compact_json(value))


@contextmanager
def _explaining_bad_json(subject: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise invalid_arguments(f"{subject} is not valid Unicode.") from error
    except ValueError as error:
        raise invalid_arguments(f"{subject} is not usable JSON: {error}.") from error


class BoundedJSONParser(BaseParser):
    media_type = "application/json"
    max_bytes = limits.ARGUMENT_BYTES

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        content = self.read(stream)
        with _explaining_bad_json("The request body"):
            return parse_arguments(content)

    def read(self, stream: IO[Any]) -> bytes:
        return read_body(stream, self.max_bytes)


class CompactJSONRenderer(BaseRenderer):
    """Renders compact JSON, the form in which size limits are measured."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return b"" if data is None else compact_json(data)


class AlwaysJSON(DefaultContentNegotiation):
    """Parses an unsupported Content-Type as JSON, so `curl -d` works, and always renders JSON."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        return super().select_parser(request, parsers) or parsers[0]

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
