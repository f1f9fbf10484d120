"""Reads a list page by page. Each page is a child step, so it has its own call and attempts."""

from dataclasses import dataclass, replace

from django.utils import timezone
from django.utils.crypto import salted_hmac

from workflows.language import json_text, limits, paging
from workflows.language.actions import Done, ReadPages
from workflows.language.model import Paginate
from workflows.language.problems import StepError, quoted
from workflows.language.text import byte_size, well_formed
from workflows.models import Run, StepRun, values
from workflows.models.runs import StepStatus
from workflows.runs import fan_outs, frames
from workflows.runs.results import Failure, StepOutcome

INCOMPLETE = "WORKFLOW_LIST_INCOMPLETE"


@dataclass(frozen=True, kw_only=True)
class PageRead(Done):
    """A page's items, and the arguments of the following page if there is one."""

    following: str = ""


def start(run: Run, parent: StepRun, action: ReadPages) -> None:
    """Add the first page or, if the step is started again, go on from the page that failed."""
    if parent.children.exists():
        fan_outs.reopen(parent.children.exclude(status=StepStatus.SUCCEEDED))
    else:
        _add(run, parent, action.arguments, index=0, earlier_bytes=0)


def read(run: Run, page: StepRun, outcome: StepOutcome) -> StepOutcome:
    """Turn the answer to a page's call into its items. This can be slow, so hold no lock."""
    if not isinstance(outcome.result, Done):
        return outcome
    try:
        result = _read(run, page, outcome.result.output)
    except StepError as error:
        # It may be an error inside a 200, which another attempt need not meet.
        result = Failure(well_formed(str(error)), code=INCOMPLETE)
    return replace(outcome, result=result)


def after_page(
    run: Run, parent: StepRun, page: StepRun, result: Done | Failure
) -> Done | Failure | None:
    """Return the parent's result, or None if another page has been added."""
    if isinstance(result, Failure):
        return replace(result, error=f"page {page.index + 1}: {result.error}")
    if isinstance(result, PageRead) and result.following:
        _add(run, parent, result.following, page.index + 1, _bytes_through(page, result.output))
        return None
    pages = fan_outs.results_of(run, list(parent.children.order_by("index")))
    return Done(paging.joined([each.output for each in pages]))


def _read(run: Run, page: StepRun, answer: str) -> PageRead | Failure:
    paginate, number = _paginate_of(run, page), page.index + 1
    items = well_formed(paging.items_of(paginate, answer))
    if _bytes_through(page, items) + len("]") > limits.VALUE_BYTES:
        size = limits.VALUE_BYTES // limits.MIB
        return _incomplete(f"the list is larger than {size} MiB; keep fewer fields in items")
    cursor = paging.cursor_after(paginate, answer, items, number)
    # A draft's one stand-in would answer every page alike.
    if not cursor or run.binding.is_draft:
        return PageRead(items)
    pages = StepRun.objects.filter(parent=page.parent_id)
    if paginate.next and pages.filter(cursor_digest=_digest(run, cursor)).exists():
        return _incomplete(f"next gives the cursor {quoted(cursor)} a second time")
    before = None if paginate.next else pages.filter(index=page.index - 1).first()
    if before and values.load(run, before.output_ref) == items:
        name = quoted(paginate.parameter)
        return _incomplete(f"it repeats the page before, so the service does not page by {name}")
    if number >= paginate.max_pages:
        return _incomplete(f"the list has not ended, and max_pages is {paginate.max_pages}")
    arguments = paging.with_cursor(paginate, frames.input_of(run, page), cursor)
    return PageRead(items, following=arguments)


def _add(run: Run, parent: StepRun, arguments: str, index: int, earlier_bytes: int) -> None:
    run.step_count += 1
    run.steps.create(
        parent=parent,
        index=index,
        is_page=True,
        workflow_name=parent.workflow_name,
        step_id=parent.step_id,
        step_type=parent.step_type,
        label=f"{parent.label}_page_{index + 1}",
        nesting=parent.nesting + 1,
        call_depth=parent.call_depth,
        fan_out_id=parent.fan_out_id,
        input_ref=values.store(run, [arguments])[0],
        cursor_digest=_digest(run, paging.cursor_in(_paginate_of(run, parent), arguments)),
        earlier_bytes=earlier_bytes,
        due_at=timezone.now(),
    )


def _paginate_of(run: Run, row: StepRun) -> Paginate:
    if (paginate := frames.step_of(run, row).paginate) is None:
        raise ValueError(f"Step {row.label} has no pages.")
    return paginate


def _bytes_through(page: StepRun, items: str) -> int:
    """Return the size of the joined list up to here, without its closing bracket."""
    return page.earlier_bytes + (0 if items == "[]" else byte_size(items) - 1)


def _digest(run: Run, cursor: str) -> str:
    # Keyed, because it is stored in plain. In a query, "7" and 7 are the same.
    text = f"{run.pk}:{well_formed(json_text.as_plain(cursor))}"
    return salted_hmac("aevatar.cursor.v1", text, algorithm="sha256").hexdigest()[:32]


def _incomplete(reason: str) -> Failure:
    return Failure(reason, code=INCOMPLETE, is_final=True)
