"""Values as text."""

from workflows.language import decimals, json_text
from workflows.language.template.meter import Meter
from workflows.language.template.values import Value


def to_text(value: Value, meter: Meter) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return to_json(value, meter)
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else decimals.spell(value)


def to_json(value: Value, meter: Meter) -> str:
    text = json_text.write(value, quote=json_text.quote_for_html)
    # An upper bound on the values written, whose cost is far above that of copying their text.
    meter.tick(text.count(",") + text.count("[") + text.count("{") + text.count("\\"))
    return meter.spend(text)
