"""No spelling of a path gets round a rule."""

from string import ascii_lowercase, digits

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.models import Rule
from approvals.policy import Facts, matches
from connected_services.admission.builder import build_delegated

SEGMENTS = st.lists(
    st.text(ascii_lowercase + digits + "-_[]é", min_size=1, max_size=6), min_size=1, max_size=4
)


def fits(decision, pattern, path):
    sent = build_delegated("POST", path).path
    facts = Facts("owner", "", "key:1", "services", "id", "slug", "POST", sent, "write")
    return matches(Rule(decision=decision, path_pattern=pattern), facts)


def spellings(character):
    def encoded(text, percent):
        return "".join(f"{percent}{byte:02x}" for byte in text.encode())

    cases = (character, character.upper())
    return st.sampled_from([*cases, *(encoded(c, p) for c in cases for p in ("%", "%25"))])


@st.composite
def disguises(draw, segments):
    path = draw(st.sampled_from(["", "/"]))
    for position, segment in enumerate(segments):
        path += "/" * draw(st.integers(1, 3)) if position else ""
        path += "".join(draw(spellings(character)) for character in segment)
        path += draw(st.sampled_from(["", "", ";v=1", "%20"]))
    return path + "/" * draw(st.integers(0, 2))


@given(segments=SEGMENTS, data=st.data())
def test_every_spelling_of_a_path_meets_its_restriction(segments, data):
    path = data.draw(disguises(segments))
    wildcard = data.draw(st.integers(0, len(segments)))
    pattern = "/" + "/".join("*" if i == wildcard else s for i, s in enumerate(segments))

    assert fits("deny", pattern, path)
    assert not fits("deny", f"{pattern}/other", path)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("/repos/*/issues", "/repos/a/b/issues", True),
        ("*/issues", "/issues", True),
        ("issues/", "/issues", True),
        ("/issues", "/issues/1", False),
        ("/issues/*", "/issues", False),
        ("/items[0-9]", "/items1", False),
    ],
)
def test_a_pattern_is_a_glob_on_the_whole_path(pattern, path, expected):
    assert fits("deny", pattern, path) is fits("allow", pattern, path) is expected


@pytest.mark.parametrize(
    ("pattern", "path"), [("*.json", "/admin;.json"), ("/public/*", "/public/\uff0e\uff0e/admin")]
)
def test_a_path_with_two_readings_gets_no_permission_and_every_restriction(pattern, path):
    assert not fits("allow", pattern, path)
    assert fits("deny", "/admin", path)
