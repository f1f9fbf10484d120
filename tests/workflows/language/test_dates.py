import pytest

from tests.workflows.language.helpers import error_of, errors, output_of, started, workflow_of


def value(expression):
    return started("assign", value=f"${{{expression}}}")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("date_add('2028-03-01T00:00:00Z', -1, 'days')", "2028-02-29T00:00:00Z"),
        ("date_add('2026-12-31T23:30:00-02:00', 45, 'Minutes')", "2027-01-01T02:15:00Z"),
        (
            "date_add('2026-01-01T00:00:00.123456789Z', 1, 'second')",
            "2026-01-01T00:00:01.123456789Z",
        ),
        ("date_add('2026-01-31', 2, 'weeks')", "2026-02-14"),
        ("date_add('2026-01-31', 1, 'hours')", "2026-01-31T01:00:00Z"),
        ("date_diff('2026-01-02T12:00:00Z', '2026-01-01', 'days')", "1.5"),
        (
            "date_diff('2026-01-01T09:00:00+0900', '2026-01-01T00:00:00.000000001Z', 'seconds')",
            "-0.000000001",
        ),
        ("date_diff('2026-01-01', '1970-01-01', 'seconds')", "1767225600"),
        ("date_diff('1969-12-31T23:59:59.5Z', '1970-01-01', 'seconds')", "-0.5"),
        ("date('2026-01-01T01:00:00+02:00')", "2025-12-31"),
    ],
)
def test_arithmetic_is_exact(expression, expected):
    assert output_of(value(expression)) == expected


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("date('2026-01-01T09:00:00')", "with its offset"),
        ("date('2026-02-30')", "is not a date"),
        ("date('01/02/2026')", "is not a date"),
        ("date_add('2026-01-31', 1, 'months')", "the unit must be one of"),
        ("date_add('2026-01-31', 1.5, 'days')", "whole number"),
    ],
)
def test_what_would_be_a_guess_fails_and_is_found_before_a_run(expression, words):
    assert words in error_of(value(expression))
    [error] = errors(workflow_of(f'- {{id: a, type: assign, value: "${{{expression}}}"}}'))
    assert words in error.message


def test_a_time_beyond_the_calendar_fails():
    assert "outside the years" in error_of(value(f"date_add('2026-01-01', {10**17}, 'weeks')"))
