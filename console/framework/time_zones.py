"""Showing pages in the browser's time zone, which time_zone.js reports in a cookie."""

from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

COOKIE = "time_zone"


def middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def in_persons_zone(request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get(COOKIE)
        # Only pages: the API answers in UTC, to a browser too.
        if zone and request.path.startswith(reverse("admin:index")) and zone in _known_zones():
            with timezone.override(zone):
                return get_response(request)
        return get_response(request)

    return in_persons_zone


@cache
def _known_zones() -> set[str]:
    return available_timezones() - {"localtime"}
