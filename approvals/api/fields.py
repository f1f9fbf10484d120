"""List and dictionary fields that reject bad input early.

Django REST framework validates every item, and builds each error, before it checks the length.
"""

from typing import Any

from rest_framework import serializers


class BoundedList(serializers.ListField):
    def run_child_validation(self, data: Any) -> Any:
        if self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().run_child_validation(data)


class FailFastDict(serializers.DictField):
    def run_child_validation(self, data: Any) -> Any:
        validated: dict[str, Any] = {}
        for key, value in data.items():
            validated |= super().run_child_validation({key: value})
        return validated
