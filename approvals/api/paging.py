from typing import Any
from urllib.parse import parse_qs, urlsplit

from rest_framework.pagination import CursorPagination
from rest_framework.response import Response

from approvals import limits


class NewestFirst(CursorPagination):
    """Pages shaped `{<key>: [...], next_cursor}`, like the tools' lists."""

    key: str
    ordering = "-created_at"
    page_size = limits.PAGE

    def get_paginated_response(self, data: Any) -> Response:
        link = self.get_next_link()
        cursor = parse_qs(urlsplit(link).query)["cursor"][0] if link else None
        return Response({self.key: data, "next_cursor": cursor})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {self.key: schema, "next_cursor": {"type": ["string", "null"]}}
        return {"type": "object", "properties": properties}
