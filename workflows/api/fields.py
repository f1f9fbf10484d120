"""Request fields that several routes share. Existing clients send more, and that is ignored."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request

from approvals.api.paging import NewestFirst
from foundation.fields import BoundedList, FailFastDict
from foundation.text import compact_json, is_identifier
from workflows import limits
from workflows.identifiers import validate_identifier
from workflows.language.problems import one_of, quoted

OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True, "allow_blank": True}


class KnownFieldsOnly(serializers.Serializer):
    """For what runs unattended, where a misspelt field would start runs that nobody chose."""

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name in self.initial_data.keys() - self.fields.keys():
            raise serializers.ValidationError(
                f"There is no field {quoted(name)}. {one_of(name, self.fields)}"
            )
        return attrs


class ItemPages(NewestFirst):
    key = "items"

    def page_of(
        self, rows: QuerySet[Any], request: Request, document: Callable[[Any], Any]
    ) -> dict[str, Any]:
        items = list(map(document, self.paginate_queryset(rows, request) or []))
        page = self.get_paginated_response(items).data
        return {"items": items, "nextCursor": page["next_cursor"]}


def validated(serializer: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    """Return the request's body, without the fields that were sent as null."""
    checked = serializer(data=request.data)
    checked.is_valid(raise_exception=True)
    return {name: value for name, value in checked.validated_data.items() if value is not None}


def _validate_name(name: str) -> None:
    if not is_identifier(name):
        raise serializers.ValidationError("Use one line of printable text.")


def _validate_layout(layout: Any) -> None:
    stored = compact_json(layout)
    if len(stored) > limits.LAYOUT_BYTES or b"\\u0000" in stored:
        raise serializers.ValidationError(f"Use at most {limits.LAYOUT_BYTES} bytes, without NUL.")


def _validate_child_names(children: dict[str, str]) -> None:
    for name in children:
        _validate_name(name)


def name_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(
        max_length=limits.NAME_CHARS, validators=[_validate_name], **options
    )


def id_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(validators=[validate_identifier], **options)


def text_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(trim_whitespace=False, **options)


def children_field() -> serializers.DictField:
    return FailFastDict(
        child=text_field(),
        required=False,
        allow_null=True,
        validators=[_validate_child_names],
        help_text="Child workflows' YAML, by name.",
    )


def layout_field() -> serializers.JSONField:
    return serializers.JSONField(required=False, allow_null=True, validators=[_validate_layout])


def base_version_field() -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, allow_null=True, help_text="The draft version that you edited."
    )


def call_sites_field() -> serializers.ListField:
    return BoundedList(
        child=serializers.CharField(max_length=512),
        required=False,
        allow_null=True,
        max_length=limits.CALL_SITES,
        help_text="The writes that it may send with nobody there.",
    )
