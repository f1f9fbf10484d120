"""A trigger's `when`: a JMESPath condition over a delivery's event, id and body."""

from connected_services import expressions
from connected_services.expressions import ExpressionError
from connected_services.when.checking import Subject, check_condition, parts_read
from foundation.refusals import Refusal
from foundation.text import parse_json
from workflows.triggers.signatures import Message

_DELIVERY = Subject("delivery", ("event", "delivery_id", "body"))


def require_usable(when: str) -> None:
    try:
        if when:
            check_condition(when, _DELIVERY)
    except ExpressionError as error:
        message = f"The filter cannot be used: {str(error).rstrip('.')}."
        next_action = "Write one such as: event == 'issues' && body.action == 'opened'"
        raise Refusal("TRIGGER_INVALID", message, next_action) from error


def passes(when: str, message: Message) -> bool:
    """Return whether the message should start a run. Raises ExpressionError if that is unknown."""
    if not when:
        return True
    data = {"event": message.event or None, "delivery_id": message.id}
    if "body" in parts_read(expressions.parse(when)):
        try:
            data["body"] = parse_json(message.body)
        except ValueError as error:
            raise ExpressionError("the body is not JSON") from error
    # A field that this kind of event lacks gives null, which is a plain no.
    result = expressions.evaluate(when, data)
    if not isinstance(result, bool | None):
        raise ExpressionError("it gave neither true nor false; compare it with something")
    return bool(result)
