"""Lists of ever-growing tables. Each reads one time window, so its cost stays constant.

Counts, filters, search and sorting all work within the window.
docs/internals/architecture.md has the reasons.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.admin.views.main import IGNORED_PARAMS, PAGE_VAR, SEARCH_VAR, ChangeList
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from approvals.models import Approver
from console import limits
from console.framework.base import PersonalAdmin
from console.sign_in.person import person_of

RowsAndStart = tuple[QuerySet, datetime | None]

BEFORE_VAR = "before"
_BEFORE = forms.DateTimeField(
    required=False,
    validators=[
        MinValueValidator(datetime(1970, 1, 1, tzinfo=UTC)),
        MaxValueValidator(datetime(9999, 1, 1, tzinfo=UTC)),
    ],
)


@dataclass(frozen=True)
class TimeWindow:
    rows: QuerySet
    # None where there is nothing older, and nothing newer.
    since: datetime | None
    before: datetime | None


class WindowedList(ChangeList):
    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        lookups = super().get_filters_params(params)
        lookups.pop(BEFORE_VAR, None)
        return lookups

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.window: TimeWindow = cast(Any, request).window
        since = self.window.since
        self.older_url = since and self.get_query_string({BEFORE_VAR: since.isoformat()})
        self.newest_url = self.get_query_string(remove=[BEFORE_VAR])


class HistoryAdmin(PersonalAdmin):
    """A list that shows one time window of its rows.

    The model needs an index on `owner` and `created_at`, or else an override of
    `rows_and_window_start`.
    """

    change_list_template = "admin/history_list.html"

    def rows_and_window_start(self, request: HttpRequest, in_time: Q, size: int) -> RowsAndStart:
        """Return the person's rows, and the start of a window of up to `size` rows per owner."""
        owners = Approver.objects.owners_seen_by(person_of(request).subject)
        each_owners = (self.model.objects.filter(in_time, owner=owner) for owner in owners)
        edges = [edge for rows in each_owners for edge in nth_newest_time(rows, size)]
        return self.rows_for(person_of(request)), max(edges, default=None)

    def exact_matches(self, rows: QuerySet, term: str) -> Iterable[QuerySet]:
        """Return indexed lookups of an exact search term, which also search outside the window."""
        return []

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return WindowedList

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        window = getattr(request, "window", None)
        return window.rows.all() if window else super().get_queryset(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.refuse_unusable_filters(request)
        cast(Any, request).window = self._window(request)
        return super().changelist_view(request, extra_context)

    def _window(self, request: HttpRequest) -> TimeWindow:
        before = _before(request)
        size = limits.SEARCHED_ROWS if before and _is_filtered(request) else limits.LISTED_ROWS
        in_time = Q(created_at__lt=before) if before else Q()
        everything, since = self.rows_and_window_start(request, in_time, size)
        if since:
            in_time &= Q(created_at__gte=since)
        rows = everything.filter(in_time)
        if in_time and (term := request.GET.get(SEARCH_VAR, "").strip()):
            found = (
                each.values_list("pk", flat=True) for each in self.exact_matches(everything, term)
            )
            if named := [pk for each in found for pk in each[: self.list_per_page]]:
                rows |= self.model.objects.filter(pk__in=named)
        return TimeWindow(rows, since, before)


def nth_newest_time(rows: QuerySet, n: int) -> QuerySet:
    """Select the `created_at` of the nth newest row, or nothing if there are fewer rows."""
    # This is fast only if an index gives the rows in this order.
    return rows.order_by("-created_at").values_list("created_at", flat=True)[n - 1 : n]


def parse_uuid(term: str) -> UUID | None:
    try:
        return UUID(term)
    except ValueError:
        return None


def _before(request: HttpRequest) -> datetime | None:
    try:
        return cast(datetime | None, _BEFORE.clean(request.GET.get(BEFORE_VAR)))
    except ValidationError:
        messages.error(request, "Give the date as YYYY-MM-DD. These are the newest rows.")
        return None


def _is_filtered(request: HttpRequest) -> bool:
    arranging = {BEFORE_VAR, PAGE_VAR, *IGNORED_PARAMS} - {SEARCH_VAR}
    return any(value for name, value in request.GET.items() if name not in arranging)
