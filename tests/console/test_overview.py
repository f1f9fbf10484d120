import re
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from connected_services.models import Tally
from console import limits
from console.overview import totals
from console.overview.periods import PERIODS, grain_for
from tests.support.factories import ApproverFactory
from tests.support.overview import count_everything
from tests.support.pages import PHONE, scrolls_sideways

OVERVIEW = "/admin/overview/"
EVERY_KIND = {
    **dict.fromkeys(["success", "error", "uncertain", "blocked", "denied", "pending"], 250_000),
    totals.READS: 1_000_000,
    totals.WRITES: 250_000,
    totals.duration_name(totals.LATENCY, timedelta(milliseconds=80)): 9,
    totals.duration_name(totals.LATENCY, timedelta(seconds=50)): 1,
    totals.duration_name(totals.APPROVAL_WAIT, timedelta(hours=23)): 1,
}


def fill(owner, counts=EVERY_KIND, periods=PERIODS):
    """Gives every bar of these periods at least one tally."""
    bars = [PERIODS[key].starts(timezone.now()) for key in periods]
    tallies = {(grain_for(starts).key, start) for starts in bars for start in starts}
    Tally.objects.bulk_create(
        Tally(owner=owner.id, period=key, start=start, counts=counts) for key, start in tallies
    )


def legend(page, title):
    return page.get_by_role("region", name=title).get_by_role("listitem")


def test_it_plots_what_happened(browse, owner, agent, person, tracker, lose_answer, request):
    tracker.fault("GET", delay_before=0.2)
    agent.read(tracker)
    agent.read(tracker, "/issues/404")
    lose_answer()
    ask = request.getfixturevalue("ask")
    approved, denied, _ = ask("One"), ask("Two"), ask("Three")
    person.decide(approved)
    person.decide(denied, approved=False)
    agent.until(approved, "success")
    count_everything()

    page = browse(owner)
    page.get_by_role("link", name="Overview").click()

    expect(legend(page, "Calls")).to_have_text(["Reads 2", "Writes 4"])
    expect(legend(page, "Outcomes")).to_have_text(
        ["Failed 1", "Uncertain 1", "Blocked 0", "Stopped 1", "Open 1", "Done 2"]
    )
    figures = [re.compile(rf"{name} [\d.]+ (ms|s|min)") for name in ("Median", "95th percentile")]
    expect(legend(page, "Latency")).to_have_text(figures)
    expect(legend(page, "Approval waits")).to_have_text(figures)
    calls = page.get_by_role("region", name="Calls")
    calls.get_by_text("Show the figures").click()
    assert sum(map(int, calls.get_by_role("cell").all_inner_texts())) == 6


def test_on_a_phone_it_fits_and_needs_no_colour(browse, owner):
    fill(owner)
    page = browse(owner, OVERVIEW, color_scheme="dark", **PHONE)

    for period in PERIODS.values():
        page.get_by_role("link", name=period.label, exact=True).click()
        expect(page.locator(".periods [aria-current]")).to_have_text(period.label)
        expect(page.locator(".plot").first.locator(".bar.reads")).to_have_count(period.bars)
        assert not scrolls_sideways(page)
        assert page.evaluate(OVERLAPPING_OR_CUT_OFF_LABELS) == []
    looks = legend(page, "Outcomes").locator("rect").evaluate_all(FILL_WITHOUT_HUE)
    assert len(set(looks)) == 6
    assert page.locator("#content [style], #content style, #content script").count() == 0


OVERLAPPING_OR_CUT_OFF_LABELS = """() => {
  const labels = [...document.querySelectorAll(".plot text")];
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return labels.filter(label => {
    const box = label.getBoundingClientRect();
    const card = label.closest(".card").getBoundingClientRect();
    return box.height < 11 || box.left < card.left || box.right > card.right
      || labels.some(other => other !== label && meet(box, other.getBoundingClientRect()));
  }).map(label => label.textContent);
}"""
FILL_WITHOUT_HUE = """bars => bars.map(bar => {
  const {fill, color} = getComputedStyle(bar), pattern = fill.match(/#\\w+/);
  return pattern ? document.querySelector(pattern[0]).innerHTML : fill === color ? "solid" : "pale";
})"""


def test_bars_are_as_tall_as_their_figures(browse, owner):
    fill(owner, {totals.READS: 30, totals.WRITES: 10, "success": 40})

    plot = browse(owner, OVERVIEW).locator(".plot").first

    assert plot.locator("text").all_text_contents()[:3] == ["0", "20", "40"]
    heights = [
        plot.locator(f".bar.{kind}").last.get_attribute("height") for kind in ("reads", "writes")
    ]
    assert heights == ["75.0%", "25.0%"]


def test_an_operator_sees_only_their_own_and_those_they_answer_for(visit, sandbox, owner, settings):
    operator, organisation = sandbox.user("Operator"), sandbox.organisation()
    settings.OPERATORS = {operator.id}
    fill(owner)
    fill(organisation, {totals.READS: 1, "success": 1}, ["month"])
    visitor = visit(operator)

    empty = visitor.read_page(OVERVIEW)
    ApproverFactory(account=organisation.id, person=operator.id)

    assert "No calls in this period." in empty
    assert "No approval was answered in this period." in empty
    assert 'class="plot"' not in empty
    assert "30 in all" in visitor.read_page(OVERVIEW, period="month")


def test_it_needs_a_session_and_a_period_that_exists(visit, owner):
    assert visit().get(OVERVIEW).headers["Location"].startswith("/admin/login/")

    response = visit(owner).get(OVERVIEW, params={"period": "decade"})

    assert response.status_code == 400
    assert "hour, day, week, month" in response.text


def test_it_says_when_the_counting_is_behind(visit, owner, agent, tracker, monkeypatch):
    visitor = visit(owner)
    count_everything()
    assert "are behind" not in visitor.read_page(OVERVIEW)

    agent.read(tracker)
    monkeypatch.setattr(limits, "TALLY_PATIENCE", timedelta(0))

    assert "are behind" in visitor.read_page(OVERVIEW)
