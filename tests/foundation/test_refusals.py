import ast

from docs.generate import product_modules
from foundation.refusals import Refusal


def typed_statuses(kind=Refusal):
    return {kind.status_code}.union(*map(typed_statuses, kind.__subclasses__()))


def test_a_status_that_has_a_type_is_raised_as_that_type():
    """Code decides by type, so it would miss a plain `Refusal` that only has the same status."""
    typed = typed_statuses() - {Refusal.status_code}
    untyped = [
        ast.unparse(call)
        for tree in product_modules()
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and ast.unparse(call.func) in ("Refusal", "super().__init__")
        for keyword in call.keywords
        if keyword.arg == "status"
        and typed & {getattr(node, "value", None) for node in ast.walk(keyword.value)}
    ]

    assert untyped == []
