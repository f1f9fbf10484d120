"""Reading and writing members and items. No Python attribute is ever looked up."""

from workflows.language.problems import StepError, quoted
from workflows.language.template.meter import Meter
from workflows.language.template.printing import to_text
from workflows.language.template.values import OwnList, OwnObject, Value, kind_of, to_whole
from workflows.language.text import utf16_length


def read(holder: Value, key: Value, meter: Meter) -> Value:
    if isinstance(holder, dict):
        if (name := _name(key, meter)) not in holder:
            raise StepError(
                f"there is no member {quoted(name)}; get(object, key, default) allows that"
            )
        return holder[name]
    if isinstance(holder, list | str) and key == "size":
        return len(holder) if isinstance(holder, list) else _length(holder, meter)
    if isinstance(holder, list | str) and not isinstance(key, str):
        return holder[_position(holder, key)]
    raise StepError(f"{kind_of(holder)} has no member {quoted(to_text(key, meter))}")


def write(holder: Value, key: Value, value: Value, meter: Meter) -> None:
    if isinstance(holder, OwnObject):
        holder[_name(key, meter)] = value
    elif isinstance(holder, OwnList):
        holder[_position(holder, key)] = value
    else:
        raise StepError("only an object or a list that the template made can be changed")


def _name(key: Value, meter: Meter) -> str:
    if key is None:
        raise StepError("a key cannot be null")
    return meter.spend(to_text(key, meter))


def _length(text: str, meter: Meter) -> int:
    return utf16_length(text if text.isascii() else meter.spend(text))


def _position(items: list[Value] | str, key: Value) -> int:
    index = to_whole(key, "an index")
    if not -len(items) <= index < len(items):
        raise StepError(f"the index {index} is outside {kind_of(items)} of size {len(items)}")
    return index
