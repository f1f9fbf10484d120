"""Keeps a form that was left open from overwriting what was saved meanwhile."""

import json
from typing import Any

from django import forms
from django.utils.safestring import SafeString

from foundation.digests import digest

_SHOWN = "shown"


class RefusesStaleEdits(forms.BaseForm):
    """Refuses once if the record changed after the page was drawn, and says how.

    The template must render `shown_input`.
    """

    def shown_input(self) -> SafeString:
        return forms.HiddenInput().render(_SHOWN, " ".join(self._digests().values()))

    def changed_meanwhile(self) -> list[str]:
        """Return the names of the fields whose stored value is not the one that the page showed."""
        shown = self.data.get(_SHOWN, "").split()
        return [name for name, now in self._digests().items() if shown and now not in shown]

    def full_clean(self) -> None:
        super().full_clean()
        if changes := ", ".join(map(self._describe, self.changed_meanwhile())):
            self.add_error(
                None,
                f"This was changed while your page was open, so nothing was saved: {changes}. "
                "Save again to replace that with what you see here.",
            )

    def _digests(self) -> dict[str, str]:
        return {
            name: digest("aevatar.shown.v1", [name, json.dumps(self.initial[name], default=str)])
            for name in self.fields
            if name in self.initial
        }

    def _describe(self, name: str) -> str:
        field, value = self[name], self.initial[name]
        labels: dict[Any, str] = dict(getattr(field.field.widget, "choices", ()))
        values = value if isinstance(value, list) else [field.field.prepare_value(value)]
        text = ", ".join(str(labels.get(each, each)) for each in values if each is not None)
        return f"{field.label} is now " + (f"“{text}”" if text else "empty")
