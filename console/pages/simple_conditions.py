"""The common conditions of a rule, which its form offers as a field, a test and a value."""

import re
from contextlib import suppress
from dataclasses import dataclass

from connected_services.when.values import FormText
from foundation.numbers import is_number
from foundation.text import compact_json

# By key: the words, and the JMESPath.
TESTS = {
    "gt": ("is more than", "{field} > {value}"),
    "gte": ("is at least", "{field} >= {value}"),
    "lt": ("is less than", "{field} < {value}"),
    "lte": ("is at most", "{field} <= {value}"),
    "given": ("is given", "{field} != `null`"),
    "missing": ("is missing", "{field} == `null`"),
    "eq": ("is", "{field} == {value}"),
    "ne": ("is not", "{field} != {value}"),
    "contains": ("contains", "contains({field}, {value})"),
    "lacks": ("does not contain", "!contains({field}, {value})"),
    "starts": ("starts with", "starts_with({field}, {value})"),
    "ends": ("ends with", "ends_with({field}, {value})"),
    "not_ends": ("does not end with", "!ends_with({field}, {value})"),
}
_ORDERINGS = ("gt", "gte", "lt", "lte")
_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*(\[\d+\])*", re.ASCII)
_FIELD = r'(?P<field>(?:body|query)\.[\w.\[\]"-]+)'
_VALUE = r"[`'](?P<value>.*)[`']"


@dataclass(frozen=True)
class SimpleCondition:
    field: str
    test: str
    value: str = ""

    def expression(self) -> str:
        """Return the JMESPath, or raise a ValueError that says what is wrong with the value."""
        template = TESTS[self.test][1]
        value = self._literal() if "{value}" in template else ""
        return template.format(field=field_expression(self.field), value=value)

    def _literal(self) -> str:
        typed = FormText(self.value).typed
        if self.test in _ORDERINGS and not is_number(typed):
            raise ValueError("Give a number, such as 100 or 99.50, without separators.")
        if not self.value:
            raise ValueError("Give the value to compare with.")
        if not isinstance(typed, str) and self.test in (*_ORDERINGS, "eq", "ne"):
            return f"`{self.value}`"
        if re.search(r"['\\]", self.value):
            return "`" + compact_json(self.value).decode().replace("`", "\\`") + "`"
        return f"'{self.value}'"


def field_expression(field: str) -> str:
    """Turn `amount` or `query.per-page` into JMESPath. A bare name is the body's."""
    part, *names = field.replace('"', "").split(".")
    if part not in ("body", "query"):
        part, names = "body", [part, *names]
    quoted = (n if _PLAIN_NAME.fullmatch(n) else compact_json(n).decode() for n in names)
    return ".".join([part, *quoted])


def recognise(expression: str) -> SimpleCondition | None:
    """Return the simple condition that is written exactly like this, if there is one."""
    for test, (_, template) in TESTS.items():
        pattern = re.escape(template).replace(r"\{field\}", _FIELD).replace(r"\{value\}", _VALUE)
        if found := re.fullmatch(pattern, expression):
            parts = found.groupdict()
            simple = SimpleCondition(parts["field"].replace('"', ""), test, parts.get("value", ""))
            with suppress(ValueError):
                if simple.expression() == expression and simple.value == simple.value.strip():
                    return simple
    return None
