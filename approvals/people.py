from typing import Protocol


class Person(Protocol):
    """The authenticated caller, as `connected_services` supplies it."""

    @property
    def subject(self) -> str: ...

    @property
    def is_person(self) -> bool: ...

    @property
    def may_decide(self) -> bool: ...

    @property
    def is_operator(self) -> bool: ...

    def administered_organisations(self) -> dict[str, str]: ...
