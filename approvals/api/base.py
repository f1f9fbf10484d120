"""The permission for the routes that only a person may use."""

from typing import Protocol, cast

from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request
from rest_framework.views import APIView

from approvals import hooks
from approvals.errors import PersonRequired, require_person
from approvals.people import Person


def person_of(request: Request) -> Person:
    return cast(Person, request.user)


class _HasPage(Protocol):
    def page(self) -> str:
        """Return the path of the page that does in a browser what this route does."""


class IsPerson(IsAuthenticated):
    def has_permission(self, request: Request, view: APIView) -> bool:
        if not super().has_permission(request, view):
            return False
        person, page = person_of(request), cast(_HasPage, view).page()
        if request.method in SAFE_METHODS:
            require_person(person, page)
        elif not person.may_decide:
            hooks.decision_refused.run(person, getattr(request.resolver_match, "url_name", ""))
            raise PersonRequired(page)
        return True
