"""Rewriting a selector's ids and names in place, and a file's name and mark."""

import pytest

from workflows.language import labels
from workflows.language.problems import InvalidWorkflow
from workflows.language.references import is_same, rewrite, targets_in

MARK = "v3-0123456789"


def steps(*selectors):
    listed = "".join(f"- capability:\n    nyxid_request: {each}\n" for each in selectors)
    return f"name: 日本 😀  # é\nsteps:\n{listed}"


def with_id(text, id="id-1"):
    return rewrite(text, {each.service: ("user_service_id", id) for each in targets_in(text)})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["{service: git, method: GET}  # a"], ["{user_service_id: id-1, method: GET}  # a"]),
        (['{"service": "git"}'], ['{"user_service_id": "id-1"}']),
        (
            ["{service: &s 'git'}", "{service: *s}"],
            ["{user_service_id: &s 'id-1'}", "{user_service_id: *s}"],
        ),
        (["&all {service: git}", "{<<: *all}"], ["&all {user_service_id: id-1}", "{<<: *all}"]),
    ],
)
def test_only_the_field_and_its_value_change(before, after):
    assert with_id(steps(*before)) == steps(*after)


@pytest.mark.parametrize("value", ["null", "a: b", "x # y", "it's", "a,b", "*a", "[", '"'])
@pytest.mark.parametrize("written", ["git", "'git'", '"git"'])
def test_any_value_stays_one_scalar(written, value):
    [target] = targets_in(with_id(steps(f"{{service: {written}}}"), value))

    assert target.service.value == value


@pytest.mark.parametrize(
    ("selector", "why"),
    [
        ("{service: &s git, path_template: *s}", "alias"),
        ("\n      service: >-\n        git", "line"),
    ],
)
def test_a_rewrite_that_would_change_more_is_refused(selector, why):
    with pytest.raises(InvalidWorkflow, match=why):
        with_id(steps(selector))


def test_only_the_quotes_round_an_id_make_no_difference():
    plain = steps("{user_service_id: a, method: GET}")

    assert is_same(plain, plain.replace(": a,", ': "a",'))
    assert not is_same(plain, plain.replace(": a,", ": b,"))
    assert not is_same(plain, plain.replace("# é", "# e"))


@pytest.mark.parametrize(
    ("text", "moves_no_line"),
    [
        ("name: a", True),
        ("steps:\n- name: b\nname: a  # mine\ndescription: |\n  last", True),
        ('{"description": "name", "name": "a"}\n', True),
        ("description: &n a\nname: *n\n", True),
        ("name: >-\n  a\n", False),
        ("name: a\nsteps: [\n", False),
    ],
)
def test_a_mark_changes_no_meaning_and_comes_off_again(text, moves_no_line):
    marked = labels.with_mark(labels.with_mark(text, "v1-aaaaaaaaaa"), MARK)

    assert (labels.name_of(marked), labels.without_mark(marked)) == ("a", (text, MARK))
    assert (marked.count("\n") == text.count("\n")) == moves_no_line
