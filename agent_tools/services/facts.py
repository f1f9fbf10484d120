"""What one request reads from NyxID, once, however many calls it carries."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from connected_services.callers.caller import Caller
from connected_services.nyxid.catalog import read_catalog
from foundation.refusals import Refusal

Fact = TypeVar("Fact")


class Facts:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.inventory = _once(lambda: caller.inventory)
        self.catalog = _once(lambda: read_catalog(caller.credential))


def _once(read: Callable[[], Fact]) -> Callable[[], Fact]:
    """Remember a refusal too, or each call would wait out the same timeout."""

    @cache
    def attempt() -> Fact | Refusal:
        try:
            return read()
        except Refusal as refusal:
            return refusal

    def recall() -> Fact:
        if isinstance(found := attempt(), Refusal):
            raise found
        return found

    return recall
