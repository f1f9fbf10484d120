"""The one way in which a lower package calls a higher one, which it may not import."""

from collections.abc import Callable, Iterator
from typing import Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Hook(Generic[Arguments, Result]):
    """Functions that are registered at start-up, and called in the order of their registration.

    They run in the caller's thread and transaction, and their exceptions reach the caller.
    """

    def __init__(self) -> None:
        # A tuple, so that a change cannot disturb a thread that is calling them.
        self._functions: tuple[Callable[Arguments, Result], ...] = ()

    def register(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        """Add a function, unless it is registered already. This also works as a decorator."""
        if function not in self._functions:
            self._functions += (function,)
        return function

    def unregister(self, function: Callable[Arguments, Result]) -> None:
        self._functions = tuple(each for each in self._functions if each != function)

    def run(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Result]:
        """Call every function, and return the results."""
        return list(self._results(*args, **kwargs))

    def first(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result | None:
        """Return the first result that is not None, without calling the remaining functions."""
        return next((each for each in self._results(*args, **kwargs) if each is not None), None)

    def all(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> bool:
        """Return whether every result is true, stopping at the first that is not."""
        return all(self._results(*args, **kwargs))

    def _results(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Iterator[Result]:
        return (function(*args, **kwargs) for function in self._functions)
