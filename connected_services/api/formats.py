"""JSON in and out of the API, within its limits."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from connected_services import limits
from connected_services.refusals import Refusal, invalid_arguments
from connected_services.text import compact_json, parse_arguments


class BoundedJSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        content = stream.read(limits.ARGUMENT_BYTES + 1)
        if len(content) > limits.ARGUMENT_BYTES:
            message = f"The request body is larger than {limits.ARGUMENT_BYTES} bytes."
            raise Refusal("REQUEST_TOO_LARGE", message, "Send less in one call.", status=413)
        try:
            return parse_arguments(content)
        except UnicodeError as error:
            raise invalid_arguments("The request body is not valid Unicode.") from error
        except ValueError as error:
            raise invalid_arguments(f"The request body is not usable JSON: {error}.") from error


class CompactJSONRenderer(BaseRenderer):
    """Renders exactly the bytes that size limits are measured in."""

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
    """The API speaks one format, so `curl -d` needs no Content-Type to be understood."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
