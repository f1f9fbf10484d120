"""Stricter variants of Django REST framework's fields and serializer."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers


class BoundedList(serializers.ListField):
    """Checks its length first. The base class would validate every item before that."""

    def run_child_validation(self, data: Any) -> Any:
        if self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().run_child_validation(data)


class FailFastDict(serializers.DictField):
    """Stops at the first invalid value. The base class would build an error for each one."""

    def run_child_validation(self, data: Any) -> Any:
        validated: dict[str, Any] = {}
        for key, value in data.items():
            validated |= super().run_child_validation({key: value})
        return validated


class StrictBooleanField(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            raise serializers.ValidationError("Must be true or false.")
        return data


class RefusesUnknownFields(serializers.Serializer):
    """Rejects unknown fields, so that a misspelt one is not silently ignored."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(sorted(unknown), "Unknown field."))
        return super().to_internal_value(data)
