"""Lists of ever-growing tables. Each reads one time window, so its cost stays constant.

Counts, filters, search and sorting all work within the window.
docs/internals/architecture.md has the reasons.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.admin.views.main import IGNORED_PARAMS, PAGE_VAR, SEARCH_VAR, ChangeList
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.text import smart_split, unescape_string_literal

from approvals.models import Approver
from console import limits
from console.framework.base import PersonalAdmin
from console.framework.facets import Facet, FacetValues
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
DAY_VAR = "day"
_DAY_FIELD = forms.DateField(
    required=False,
    validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9999, 1, 1))],
)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class TimeWindow:
    rows: QuerySet
    # None where there is nothing older, and nothing newer.
    since: datetime | None
    before: datetime | None
    # The one day that was asked for, in the person's time zone.
    day: date | None

    @property
    def until(self) -> datetime | None:
        ends = [self.before, _midnight(self.day + _DAY) if self.day else None]
        return min(filter(None, ends), default=None)


class WindowedList(ChangeList):
    def __init__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        self.window: TimeWindow = cast(Any, request).window
        self.facet_values: list[FacetValues] = cast(Any, request).facet_values
        self.filters = [each for each in self.facet_values if each.facet.title]
        self.is_filtered = _is_filtered(request)
        self.zone = timezone.get_current_timezone_name()
        super().__init__(request, *args, **kwargs)

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        ours = {BEFORE_VAR, DAY_VAR, *(each.facet.name for each in self.filters)}
        lookups = super().get_filters_params(params)
        return {name: value for name, value in lookups.items() if name not in ours}

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        for each in self.facet_values:
            each.word(self.result_list)
        since = self.window.since
        self.older_url = since and self.get_query_string({BEFORE_VAR: since.isoformat()})
        self.newest_url = self.get_query_string(remove=[BEFORE_VAR])


class HistoryAdmin(PersonalAdmin):
    """A list that shows one time window of its rows.

    The model needs an index on `owner` and `created_at`, or else an override of
    `rows_and_window_start`. A search reads `search_fields` and `facets`. The page offers facets as
    its filters, and `list_filter` only names the columns that an address may also give.
    """

    change_list_template = "admin/history_list.html"

    def rows_and_window_start(self, request: HttpRequest, in_time: Q, size: int) -> RowsAndStart:
        """Return the person's rows, and the start of a window of up to `size` rows per owner."""
        owners = Approver.objects.owners_seen_by(person_of(request).subject)
        each_owners = (self.model.objects.filter(in_time, owner=owner) for owner in owners)
        edges = [edge for rows in each_owners for edge in nth_newest_time(rows, size)]
        return self.rows_for(person_of(request)), max(edges, default=None)

    def facets(self, request: HttpRequest, window: TimeWindow) -> list[Facet]:
        raise NotImplementedError

    def exact_matches(self, rows: QuerySet, term: str) -> Iterable[QuerySet]:
        """Return indexed lookups of an exact search term, which also search outside the window."""
        return []

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return WindowedList

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return []

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        """Keep the rows that pass the chosen filters, and show every word of the search."""
        facets: list[FacetValues] = cast(Any, request).facet_values
        conditions = [each.is_chosen() for each in facets if each.chosen]
        lookups = [
            f"{name[1:]}__iexact" if name.startswith("=") else f"{name}__icontains"
            for name in self.search_fields
        ]
        for term in _terms(search_term):
            in_columns = (Q((lookup, term)) for lookup in lookups)
            in_words = (each.says(term) for each in facets)
            conditions.append(Q(*in_columns, *in_words, _connector=Q.OR))
        return queryset.filter(*conditions), False

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        window = getattr(request, "window", None)
        return window.rows.all() if window else super().get_queryset(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.refuse_unusable_filters(request)
        window = cast(Any, request).window = self._window(request)
        cast(Any, request).facet_values = [
            FacetValues(facet, window.rows, request.GET) for facet in self.facets(request, window)
        ]
        return super().changelist_view(request, extra_context)

    def _window(self, request: HttpRequest) -> TimeWindow:
        before, day = _date(request, BEFORE_VAR, _BEFORE), _date(request, DAY_VAR, _DAY_FIELD)
        size = limits.SEARCHED_ROWS if before and _is_filtered(request) else limits.LISTED_ROWS
        on_day = Q()
        if day:
            on_day = Q(created_at__gte=_midnight(day), created_at__lt=_midnight(day + _DAY))
        in_time = on_day & (Q(created_at__lt=before) if before else Q())
        everything, since = self.rows_and_window_start(request, in_time, size)
        if since:
            in_time &= Q(created_at__gte=since)
        rows = everything.filter(in_time)
        if in_time and (term := request.GET.get(SEARCH_VAR, "").strip()):
            found = (
                each.values_list("pk", flat=True) for each in self.exact_matches(everything, term)
            )
            if named := [pk for each in found for pk in each[: self.list_per_page]]:
                rows |= self.model.objects.filter(on_day, pk__in=named)
        return TimeWindow(rows, since, before, day)


def nth_newest_time(rows: QuerySet, n: int) -> QuerySet:
    """Select the `created_at` of the nth newest row, or nothing if there are fewer rows."""
    # This is fast only if an index gives the rows in this order.
    return rows.order_by("-created_at").values_list("created_at", flat=True)[n - 1 : n]


def parse_uuid(term: str) -> UUID | None:
    try:
        return UUID(term)
    except ValueError:
        return None


def _terms(search: str) -> set[str]:
    """Split a search into words, keeping a quoted phrase whole."""
    return {
        unescape_string_literal(term) if term[0] in "\"'" and term[0] == term[-1] else term
        for term in smart_split(search)
    }


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min)).astimezone(UTC)


def _date(request: HttpRequest, name: str, field: forms.Field) -> Any:
    try:
        return field.clean(request.GET.get(name))
    except ValidationError:
        messages.error(request, "Give the date as YYYY-MM-DD. These are the newest rows.")
        return None


def _is_filtered(request: HttpRequest) -> bool:
    arranging = {BEFORE_VAR, PAGE_VAR, *IGNORED_PARAMS} - {SEARCH_VAR}
    return any(value for name, value in request.GET.items() if name not in arranging)
