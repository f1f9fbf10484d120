"""An operation's labels and schema for a model, with the ids and slugs that select it removed."""

import re
from typing import Any

from connected_services import limits
from connected_services.proto.contracts_pb2 import Operation, ServiceInstance
from foundation.text import UNNAMED_SERVICE

_NOT_LABEL = re.compile(r"[^\w./:-]+")
_ANNOTATION = re.compile(r"description|title|examples?|default")
# They hold a provider's values, whose keys only look like keywords.
_VALUES = ("enum", "const", "default", "example", "examples")
# Their keys are a provider's names, not JSON Schema's keywords.
_NAMED_SCHEMAS = ("properties", "patternProperties")


class Labels:
    def __init__(self, instance: ServiceInstance, operation: Operation) -> None:
        selectors = (
            instance.user_service_id,
            instance.service_slug,
            operation.operation_id,
            operation.digest.rpartition(":")[2],
        )
        self._selectors = [selector.casefold() for selector in selectors]
        self.service = self._label(instance.label) or UNNAMED_SERVICE
        self.operation = (
            self._label(operation.description) or self._label(operation.name) or "Operation"
        )

    def schema(self, schema: Any) -> Any:
        """Return the schema without any annotation that quotes a selector."""
        if isinstance(schema, list):
            return [self.schema(item) for item in schema]
        if not isinstance(schema, dict):
            return schema
        return {
            keyword: self._keyword_value(keyword, value)
            for keyword, value in schema.items()
            if not (_ANNOTATION.fullmatch(keyword) and self._leaks(str(value)))
        }

    def _keyword_value(self, keyword: str, value: Any) -> Any:
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            return {name: self.schema(each) for name, each in value.items()}
        return value if keyword in _VALUES else self.schema(value)

    def _label(self, text: str) -> str:
        label = _NOT_LABEL.sub(" ", text).strip()
        return "" if self._leaks(text) or self._leaks(label) else label[: limits.LABEL_CHARS]

    def _leaks(self, text: str) -> bool:
        text = text.casefold()
        return any(selector in text for selector in self._selectors)
