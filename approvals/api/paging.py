from typing import Any
from urllib.parse import parse_qs, urlsplit

from rest_framework import serializers
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import limits


class NewestFirst(CursorPagination):
    """Cursor pagination in the shape `{<key>: [...], next_cursor}`, like the tools' lists."""

    key: str
    ordering = "-created_at"
    position_field: serializers.Field = serializers.DateTimeField()
    page_size = limits.PAGE

    def decode_cursor(self, request: Request) -> Cursor | None:
        # The position goes into a query, and Django REST framework does not validate it.
        try:
            cursor = super().decode_cursor(request)
            if cursor and cursor.position is not None:
                self.position_field.run_validation(cursor.position)
        except (NotFound, ValidationError) as error:
            problem = "Use the next_cursor of an earlier page, as it was given."
            raise ValidationError({"cursor": problem}) from error
        return cursor

    def get_paginated_response(self, data: Any) -> Response:
        link = self.get_next_link()
        cursor = parse_qs(urlsplit(link).query)["cursor"][0] if link else None
        return Response({self.key: data, "next_cursor": cursor})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {self.key: schema, "next_cursor": {"type": ["string", "null"]}}
        return {"type": "object", "properties": properties}
