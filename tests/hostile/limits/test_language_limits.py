"""The language's limits, each at its edge and one past it."""

import json
from unittest import mock

import pytest

from tests.workflows.language.helpers import READ, error_of, started
from workflows.language import limits
from workflows.language.actions import Failed
from workflows.language.call_sites import call_sites
from workflows.language.mistakes import Checker
from workflows.language.parser import parse
from workflows.language.places import Place
from workflows.language.problems import InvalidWorkflow, did_you_mean, quoted
from workflows.language.support import check


def complaints(text):
    try:
        sites = call_sites(parse(text))
    except InvalidWorkflow as error:
        return str(error.problems)
    return str([site.problems for site in sites])


def of_step(**fields):
    return complaints(json.dumps({"name": "n", "steps": [{"id": "a", **fields}]}))


def of_call(arguments, **selector):
    parameters = {"tool": "nyxid_proxy", "arguments": json.dumps(arguments)}
    return of_step(
        type="tool_call", capability={"nyxid_request": READ | selector}, parameters=parameters
    )


def failure(step_type, input="", **parameters):
    action = started(step_type, input, **parameters)
    return action.error if isinstance(action, Failed) else ""


def of_template(template, input="[]"):
    return failure("transform", input, op="template", template=template)


def of_pattern(pattern):
    return failure("guard", "a", check="regex", pattern=pattern)


def aliased(chars):
    """A mapping whose one key, and the aliases under it, come to so many characters."""
    copies, rest = divmod(chars - 1, 2**16)
    return f"a: [&a {'x' * 2**16}, {'*a, ' * (copies - 1)}'{'x' * rest}']"


# For each limit, the words of its refusal, and what is said of an input of a given size.
EDGES = {
    "YAML_BYTES": ("larger than", lambda n: complaints("#" * n)),
    "YAML_NODES": ("nodes", lambda n: complaints(str([0] * (n - 1)))),
    "YAML_DEPTH": ("nested", lambda n: complaints("[" * n + "]" * n)),
    "YAML_EXPANDED_CHARS": ("characters", lambda n: complaints(aliased(n))),
    "language.NAME_CHARS": ("at most", lambda n: of_step(id="a" * n)),
    "PATH_TEMPLATE_CHARS": ("at most", lambda n: of_call({}, path_template="/".ljust(n, "a"))),
    "ARGUMENT_VALUES": ("more than", lambda n: of_call({"body": [0] * n})),
    "JSON_DEPTH": ("nested", lambda n: failure("guard", "[" * n + "]" * n, check="json_valid")),
    "PROJECTED_FIELDS": (
        "at most",
        lambda n: failure(
            "transform", "[]", op="json_extract", field=",".join(f"f{i}" for i in range(n))
        ),
    ),
    "language.EXPRESSION_CHARS": (
        "longer",
        lambda n: failure("assign", value="${" + "a" * n + "}"),
    ),
    "EXPRESSION_TERMS": ("terms", lambda n: failure("assign", value="${1}" * n)),
    "EXPRESSION_DEPTH": (
        "nested",
        lambda n: failure("assign", value="${" + "not(" * (n - 1) + "a" + ")" * (n - 1) + "}"),
    ),
    "language.PATTERN_CHARS": ("longer", lambda n: of_pattern("a" * n)),
    "PATTERN_UNROLLED_CHARS": ("repeats", lambda n: of_pattern(f"a{{{n - 10}}}")),
    "NUMBER_CHARS": ("number", lambda n: failure("transform", "0" * n, op="sum")),
    "DECIMAL_MAGNITUDE": ("range", lambda n: failure("transform", f"{n - 2} 1", op="sum")),
    "DECIMAL_PLACES": ("places", lambda n: of_template(f"{{{{ round(1.5, {n}) }}}}")),
}


@pytest.mark.past_limit(*EDGES)
@pytest.mark.parametrize("name", EDGES)
def test_what_is_past_a_limit_is_refused(name):
    limit, (words, complain) = getattr(limits, name.removeprefix("language.")), EDGES[name]

    assert words not in complain(limit)
    assert words in complain(limit + 1)


@pytest.mark.past_limit("RETRY_ATTEMPTS", "RETRY_DELAY_MS", "MIN_TIMEOUT_MS", "MAX_TIMEOUT_MS")
def test_a_steps_tries_and_times_are_brought_within_their_limits():
    retry = {"max_attempts": limits.RETRY_ATTEMPTS + 1, "delay_ms": limits.RETRY_DELAY_MS + 1}
    steps = [
        {"id": "long", "retry": retry, "timeout_ms": limits.MAX_TIMEOUT_MS + 1},
        {"id": "short", "timeout_ms": limits.MIN_TIMEOUT_MS - 1},
    ]

    long, short = parse(json.dumps({"name": "n", "steps": steps})).steps

    assert long.retry.max_attempts == limits.RETRY_ATTEMPTS
    assert long.retry.delay_ms == limits.RETRY_DELAY_MS
    assert (short.timeout_ms, long.timeout_ms) == (limits.MIN_TIMEOUT_MS, limits.MAX_TIMEOUT_MS)


@pytest.mark.past_limit("RACERS", "LOOP_ROUNDS", "LONGEST_WAIT")
@pytest.mark.parametrize(
    ("step_type", "parameter", "limit"),
    [
        ("race", "count", limits.RACERS),
        ("while", "max_iterations", limits.LOOP_ROUNDS),
        ("delay", "duration_ms", limits.LONGEST_WAIT),
        ("wait_signal", "timeout_ms", limits.LONGEST_WAIT),
    ],
)
def test_a_count_past_its_limit_fails_the_step(step_type, parameter, limit):
    at, past = (started(step_type, **{parameter: str(limit + n)}) for n in (0, 1))

    assert not isinstance(at, Failed)
    assert f"to {limit:,}" in error_of(past)


@pytest.mark.past_limit("CACHE_SECONDS")
def test_a_cache_keeps_a_result_only_so_long():
    assert (
        started("cache", ttl_seconds=str(limits.CACHE_SECONDS + 1)).seconds == limits.CACHE_SECONDS
    )


@pytest.mark.past_limit("QUOTED_CHARS", "SUGGESTION_CHARS", "SUGGESTION_CANDIDATES")
def test_a_message_quotes_and_suggests_only_so_much():
    longest = "a" * limits.SUGGESTION_CHARS
    others = [str(n) for n in range(limits.SUGGESTION_CANDIDATES - 1)]

    assert quoted("§" * (limits.QUOTED_CHARS + 1)).count("§") <= limits.QUOTED_CHARS
    assert did_you_mean(longest, [*others, f"{longest}b"])
    assert not did_you_mean(f"{longest}a", [f"{longest}b"])
    assert not did_you_mean(longest, [*others, "last", f"{longest}b"])


@pytest.mark.past_limit("LOCATED_CHARS")
def test_a_place_is_counted_off_only_so_far():
    text = "x" * (limits.LOCATED_CHARS + 2)
    start = Place(1, 1, text)

    assert start.within(text, limits.LOCATED_CHARS).column == limits.LOCATED_CHARS + 1
    assert start.within(text, limits.LOCATED_CHARS + 1) == start


@pytest.mark.parametrize(
    ("expression", "located"), [("${a}", 0), ("${isBlank(b)}", limits.PROBLEMS)]
)
def test_only_the_expressions_that_are_reported_are_located(expression, located):
    step = {"id": "a", "type": "assign", "parameters": {"target": "it", "value": expression * 1000}}
    workflow = parse(json.dumps({"name": "n", "steps": [step]}))

    with mock.patch.object(Place, "within", autospec=True, side_effect=Place.within) as within:
        errors, warnings = check(workflow, Checker())

    assert (errors, len(warnings), within.call_count) == ([], located, located)
