from typing import Any

from django import forms

from foundation.text import is_identifier
from workflows import limits


class NameField(forms.CharField):
    def __init__(self, max_length: int = limits.NAME_CHARS, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)

    def validate(self, value: str) -> None:
        super().validate(value)
        if not is_identifier(value):
            raise forms.ValidationError("Use one line of printable text.")
