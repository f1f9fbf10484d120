"""Shows refusals to a person. A page never reads a refusal's `message` or `next_action`."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme
from rest_framework.exceptions import APIException

from foundation.refusals import Refusal, Wording, invalid_arguments


def wording_of(error: APIException) -> Wording:
    if isinstance(error, Refusal):
        return error.wording
    return Wording(str(error), getattr(error, "next_action", ""))


def warn(request: HttpRequest, refusal: Refusal) -> None:
    """Show the refusal at the top of the next page."""
    messages.warning(request, str(refusal.wording))


def require_valid(form: forms.BaseForm) -> None:
    """Refuse a form that has no page of its own for errors, naming fields by their labels."""
    if not form.is_valid():
        causes = (f"{field.label}: {error}" for field in form for error in field.errors)
        raise invalid_arguments(" ".join([*map(str, form.non_field_errors()), *causes]))


def previous_page(request: HttpRequest) -> str:
    """Return the page of this site that the request came from, or ""."""
    address = request.headers.get("Referer", "")
    return address if url_has_allowed_host_and_scheme(address, {request.get_host()}) else ""
