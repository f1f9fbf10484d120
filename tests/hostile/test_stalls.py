"""No pattern, expression or schema that someone else wrote can hold a process or its memory."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.models import Rule
from approvals.policy import Facts, matches
from connected_services import expressions, limits
from connected_services.admission.profiles import path_values
from connected_services.admission.validation import find_mismatch
from foundation.refusals import Refusal
from tests.support import caps
from tests.support.client import outcome
from tests.support.contracts import endpoint, probe, refused_unsent
from tests.support.factories import ProfileFactory
from tests.workflows.language.helpers import error_of, started
from workflows.language import limits as language_limits
from workflows.schedules import timing

pytestmark = pytest.mark.capped

BACKTRACKS, FOR_EVER = "^(a|a)+$", "a" * 60 + "!"


def side_by_side(expression, copies):
    return f"[{','.join([expression] * copies)}]"


def nested(value, depth):
    return nested([value], depth - 1) if depth else value


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux enforces the memory cap")
def test_the_caps_themselves_hold():
    with pytest.raises(MemoryError):
        bytearray(2 * caps.SPARE_MEMORY)
    with pytest.raises(pytest.fail.Exception, match="Still busy"), caps.time_capped(0.01):
        re.search(BACKTRACKS, FOR_EVER)


@pytest.mark.past_limit("EXPRESSION_STEPS")
@pytest.mark.parametrize(
    ("select", "make_data"),
    [
        (side_by_side("@", 128) + "[]", lambda: [0] * 2_000_000),
        (side_by_side("sort(@)[0]", 90), lambda: [0] * 700_000),
        (side_by_side("contains(@,`1`)", 60), lambda: [0] * 700_000),
        (side_by_side("a==b", 128), lambda: {"a": [[0] * 500_000], "b": [[0] * 500_000]}),
        (side_by_side("merge(@).a", 90), lambda: dict.fromkeys(map(str, range(100_000)))),
        (side_by_side("to_string(@)", 70), lambda: ["x" * 4_000_000]),
        ("to_string(@)", lambda: nested([0] * 1_000_000, 500)),
    ],
    ids=["flatten", "sort", "contains", "compare", "merge", "text", "deep text"],
)
def test_jmespath_pays_for_what_it_does_in_one_move(select, make_data):
    expressions.check(select)

    with pytest.raises(expressions.ExpressionError, match="steps"):
        expressions.evaluate(select, make_data())


def test_jmespath_still_picks_from_every_item_of_the_largest_answer():
    item = {"id": 1, "state": "open", "labels": ["bug"], "title": "x" * 150}
    items = [item] * (limits.RESPONSE_BYTES // len(str(item)))
    select = "length(sort_by([?state=='open' && contains(labels, 'bug')], &id)[].labels[])"

    assert expressions.evaluate(select, items) == len(items)


def test_a_read_back_has_one_allowance_for_all_its_records(agent, owner, tracker, monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_STEPS", 100)
    ProfileFactory(owner=owner.id, reads_back=True, honours_idempotency_key=True)

    def outcome_among(count):
        page = {"items": [{"request_key": "other"}] * count, "has_more": False}
        tracker.fault("POST", drop="before")
        tracker.fault("GET", respond={"status": 200, "json": page})
        return outcome(agent.until(agent.write(tracker, f"Among {count}").json()))

    assert outcome_among(50) == ("error", "not_applied")
    assert outcome_among(101) == ("uncertain", "may_have_changed")


def test_a_catalogs_regular_expression_is_never_run(agent, echo):
    schema = {"pattern": BACKTRACKS, "format": "regex"}
    body = {"patternProperties": {BACKTRACKS: {}}, "propertyNames": schema}
    echo.update(endpoints=[endpoint(method="POST", body=body | {"properties": {"a": schema}})])

    response = probe(agent, echo, {"body": {"a": FOR_EVER, FOR_EVER: 1}}, dry_run=True)

    assert response.status_code == 200


@pytest.mark.past_limit("VALIDATION_SECONDS")
@pytest.mark.parametrize(
    "items",
    [{"enum": [*range(1, 5000), 0]}, {"allOf": [{}] * 5000}, {"anyOf": [False] * 5000 + [True]}],
    ids=["enum", "allOf", "anyOf"],
)
def test_a_wide_schema_and_a_long_value_are_refused_in_time(agent, echo, monkeypatch, items):
    monkeypatch.setattr(limits, "VALIDATION_SECONDS", 0.1)
    echo.update(endpoints=[endpoint(method="POST", body={"items": items})])

    response = probe(agent, echo, {"body": [0] * 50_000})

    assert refused_unsent(response, echo)[0] == 400
    assert "small enough to check" in response.json()["message"]


def test_failed_alternatives_are_not_all_kept():
    every_item_fails = {"anyOf": [{"items": {"type": "string"}}]}
    many_branches = {"anyOf": [{"type": "null"}] * 33 + [{"maxLength": 1}]}

    assert str(find_mismatch([0] * 1_000_000, every_item_fails)) == "`[0]` must be of type string."
    assert "several shapes" in str(find_mismatch("text", many_branches))


@pytest.mark.parametrize(
    "pattern",
    ["/" + "%2A" * 100 + "b", "/" + "%7Ba%7D" * 50 + "b", "*/a" * 100 + "/b"],
    ids=["encoded wildcards", "encoded placeholders", "wildcards"],
)
def test_a_profiles_path_does_not_backtrack(pattern):
    assert path_values(pattern, "/" + "a" * 2000) is None
    assert path_values(pattern, "/a" * 1000) is None


@given(st.text("ab/*", max_size=8), st.text("ab/", max_size=8))
def test_a_profiles_path_still_matches_as_a_glob(pattern, path):
    expected = fnmatchcase(path.rstrip("/"), pattern.rstrip("/"))

    assert (path_values(pattern, path) is not None) is expected


def test_placeholders_are_found_between_wildcards():
    found = path_values("*/repos/{owner}/{name}.git/*/{id}", "/v1/Repos/me/a.b.git/issues/x/7/")

    assert found == {"owner": "me", "name": "a.b", "id": "7"}


@pytest.mark.parametrize("pattern", ["*a" * 255 + "b", "%2Aa" * 127 + "b", "*" + "?" * 500 + "b*"])
def test_a_rules_glob_does_not_backtrack(pattern):
    facts = Facts("owner", "", "key:1", "services", "id", "slug", "GET", "/" + "a" * 2000, "write")

    assert not matches(Rule(decision="deny", path_pattern=pattern), facts)


def test_a_rules_pattern_that_is_far_too_long_is_refused_at_once(person):
    rule = {"decision": "deny", "path_pattern": "?" * 2_000_000}

    assert person.post("/api/policy-rules", json=rule).status_code == 400


@pytest.mark.past_limit("PATTERN_SECONDS")
def test_a_guards_regular_expression_is_stopped(monkeypatch):
    monkeypatch.setattr(language_limits, "PATTERN_SECONDS", 0.05)

    assert "within" in error_of(started("guard", FOR_EVER, check="regex", pattern=BACKTRACKS))


CRON_WORDS = f"* 0 2 29 31 */31 */0 5-1 1-5/2 L LW 5L 1#5 1#9 FEB mon , - / ² \0 {'9' * 40}"
CRON_FIELDS = st.sampled_from(CRON_WORDS.split())


@given(
    st.tuples(*[st.sampled_from(["*", "2"]) | CRON_FIELDS] * 5).map(" ".join),
    st.sampled_from(["UTC", "Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia"]),
)
def test_any_cron_expression_has_times_or_is_refused(cron, zone):
    now = datetime(2027, 3, 27, tzinfo=UTC)

    with suppress(Refusal):
        when = timing.recurring(cron, zone, now)
        assert when.words
        assert min(when.next_few(now, 3)) > now
